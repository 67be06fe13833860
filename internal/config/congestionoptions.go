package config

var congestionOptions []Option

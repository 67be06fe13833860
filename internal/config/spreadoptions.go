package config

var spreadOptions []Option

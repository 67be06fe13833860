package config

var linkOptions []Option

package config

// Keys are the options of M_Key protection.
type Keys struct{}

func defaultKeys() Keys { return Keys{} }

var keyOptions []Option

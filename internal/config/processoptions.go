package config

// processOptions are about parts of OpenSM's process that weft does not have.
var processOptions = []Option{
	{
		Name: "console", Flag: "console", Short: "q", Help: "`WHERE` the console listens: off, local, loopback or socket",
		Standing: Unsupported, Why: "use weft status and the other commands", set: text(nowhere("off")),
	},
	{
		Name: "console_port", Flag: "console-port", Short: "C", Help: "the console's TCP `PORT`",
		Standing: Needless, Why: "commands use a Unix socket", set: number(0, 1<<16-1, nowhere(10000)),
	},
	{
		Name: "event_plugin_name", Help: "C libraries to load, which are told of events",
		Standing: Unsupported, Why: "use weft events, the HTTP API or the metrics", set: text(nowhere("")),
	},
	{
		Name: "event_plugin_options", Help: "text for those libraries",
		Standing: Needless, Why: "no library is loaded", set: text(nowhere("")),
	},
	{
		Name: "single_thread", Help: "handle all answers in one thread",
		Standing: Needless, Why: "one goroutine always does", set: boolean(nowhere(false)),
	},
}

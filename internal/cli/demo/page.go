package demo

import (
	"cmp"
	"log/slog"
	"net/http"

	"weft/internal/api"
	"weft/internal/api/server"
	"weft/internal/api/web"
)

// DefaultAddress is where the page is served if that port is free.
const DefaultAddress = "127.0.0.1:8470"

// servePage serves the page, the API, and the routes that only a simulated fabric can have.
// The server keeps other sites' requests from all of them.
func servePage(address string, backend api.Backend, cables *cables) (*server.Server, error) {
	handler := server.New(server.Options{Backend: backend, Mounts: map[string]http.Handler{
		"/":               web.Handler(web.Options{Demo: true}),
		"POST /demo/pull": cables.handler(cables.network.Unlink),
		"POST /demo/plug": cables.handler(cables.network.Relink),
	}})
	options := server.WebOptions{Address: cmp.Or(address, DefaultAddress), Writable: true, Log: slog.New(slog.DiscardHandler)}
	page, err := server.ServeWeb(options, handler)
	if err != nil && address == "" {
		options.Address = "127.0.0.1:0"
		return server.ServeWeb(options, handler)
	}
	return page, err
}

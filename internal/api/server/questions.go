package server

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"weft/internal/api"
	"weft/internal/ib"
)

func (h *handler) status(*http.Request) (api.Status, error) { return h.Backend.Status(), nil }

func (h *handler) nodes(r *http.Request) ([]api.Node, error) {
	return h.Backend.Nodes(r.URL.Query().Get("q"))
}

func (h *handler) search(r *http.Request) (api.Matches, error) {
	return h.Backend.Search(r.URL.Query().Get("q"))
}

func (h *handler) node(r *http.Request) (api.Node, error) { return h.Backend.Node(r.PathValue("name")) }

func (h *handler) links(r *http.Request) ([]api.Link, error) {
	since, err := parseSince(r)
	if err != nil {
		return nil, err
	}
	return h.Backend.Links(api.LinkFilter{
		Node: r.URL.Query().Get("node"), Since: since,
		Down: isSet(r, "down"), Slow: isSet(r, "slow"), Erroring: isSet(r, "erroring"), Drained: isSet(r, "drained"), Measured: isSet(r, "erroring"), Disabled: isSet(r, "disabled"),
	})
}

func (h *handler) path(r *http.Request) (path api.Path, err error) {
	query := r.URL.Query()
	var key ib.PKey
	if given := query.Get("pkey"); given != "" {
		if key, err = api.ParsePKey(given); err != nil {
			return path, err
		}
	}
	return h.Backend.Path(query.Get("from"), query.Get("to"), key)
}

func (h *handler) partitions(*http.Request) ([]api.Partition, error) { return h.Backend.Partitions() }

func (h *handler) exportPartitions(*http.Request) (api.PartitionExport, error) {
	return h.Backend.ExportPartitions()
}

func (h *handler) groups(*http.Request) ([]api.Group, error) { return h.Backend.Groups() }

func (h *handler) counters(r *http.Request) ([]api.Counters, error) {
	return h.Backend.Counters(r.URL.Query().Get("node"))
}

func (h *handler) inventory(r *http.Request) (api.Inventory, error) {
	filter := api.InventoryFilter{Node: r.URL.Query().Get("node"), Firmware: isSet(r, "firmware"), Outliers: isSet(r, "outliers")}
	return h.Backend.Inventory(r.Context(), filter)
}

func (h *handler) drains(*http.Request) ([]api.Drain, error) { return h.Backend.Drains() }

func (h *handler) topology(w http.ResponseWriter, r *http.Request) error {
	// Half a topology must not look like a whole one.
	var whole bytes.Buffer
	if err := h.Backend.Topology(&whole, cmp.Or(r.URL.Query().Get("format"), "ibnetdiscover")); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = whole.WriteTo(w)
	return nil
}

// health does not fail for a fault in the fabric, as a supervisor would then restart the manager that is fixing it.
func (h *handler) health(w http.ResponseWriter, r *http.Request) error {
	state := "idle"
	switch refusal := h.choice.Refusal; {
	case refusal == nil:
		state = h.Backend.Status().State
	case isSet(r, "master"):
		return refusal
	case !h.choice.HasStatus:
		state = "several"
	}
	if isSet(r, "master") && state != "master" {
		return api.Errorf(api.NotMaster, "this manager is %s", state)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "ok", state)
	return nil
}

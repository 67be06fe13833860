package interop_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"weft/internal/api"
	"weft/internal/hostlist"
	"weft/test/expect"
	"weft/test/rig"
)

func TestSlurmTellsOfItsJobsAndIsNeverHeldUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect.NoError(t, os.CopyFS(dir, os.DirFS("../../contrib/slurm")))
	slurm := rig.StartSlurm(t, []string{"H1", "H2", "H4", "H99"}, fmt.Sprintf("PrologSlurmctld=%s/weft-prolog\nEpilogSlurmctld=%[1]s/weft-epilog", dir))
	host := newWeftSimSite(t, "fattree:2x4").On("H0")
	passwords := rig.File(t, "basic_auth_users:\n  admin: $2a$04$O1zk3Fl1PU8w55oDOX3ZOuNDQY56gPENUI4tTNhEJyljSyAV9L9aS\n")
	manager := host.Weft("--web.listen-address", "127.0.0.1:0", "--web.config.file", passwords)
	manager.WaitLog("SUBNET UP")
	address := regexp.MustCompile(`Listening on" address=(\S+)`).FindStringSubmatch(manager.Log())[1]

	messages := filepath.Join(dir, "messages")
	configure := func(lines string) {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "weft-job.conf"), []byte(lines+"\nWEFT_LOG='tee -a "+messages+"'\n"), 0o600))
	}
	waitMessage := func(text string) {
		t.Helper()
		slurm.WaitUntil("the script says "+text, func() bool {
			said, _ := os.ReadFile(messages)
			return strings.Contains(string(said), text)
		})
	}
	waitJobs := func(want string) {
		t.Helper()
		manager.WaitUntil("the jobs are "+want, func() bool {
			var jobs []api.Job
			expect.NoError(t, json.Unmarshal([]byte(host.Command("jobs", "--json")), &jobs))
			got := ""
			for _, job := range jobs {
				got += fmt.Sprint(job.Name, job.Hosts, job.Routed)
			}
			return got == want
		})
	}
	// A job ends when its file is there, or the test is over.
	submit := func(end string) (id string) {
		return slurm.Run("sbatch", "--parsable", "-N4", "-o", os.DevNull, "-D", dir, "--wrap", "until [ -e "+end+" ] || [ ! -e weft-job ]; do sleep 0.05; done")
	}
	waitCompleted := func(id string) {
		t.Helper()
		slurm.WaitUntil("job "+id+" has completed", func() bool { return slurm.Run("squeue", "-h", "-t", "all", "-j", id, "-o", "%T") == "COMPLETED" })
	}

	byCommand := fmt.Sprintf("export OSM_CACHE_DIR=%s\nWEFT=%s", host.CacheDir, rig.Weft(t))
	byAPI := fmt.Sprintf("WEFT_URLS=http://%s\nWEFT_CURL_CONFIG=%s", address, rig.File(t, "user = admin:secret\nnoproxy = *\n"))
	for i, way := range [][2]string{{byCommand, "unknown, and left out: H99"}, {byAPI, `"unknown_hosts":["H99"]`}} {
		configure(way[0])
		end := filepath.Join(dir, fmt.Sprint("end", i))
		id := submit(end)
		waitJobs("site-" + id + "[H1 H2 H4] true")
		waitMessage(way[1])
		expect.NoError(t, os.WriteFile(end, nil, 0o600))
		waitCompleted(id)
		waitJobs("")
	}

	// A whole job runs while the manager hangs. Its two requests then arrive in order.
	configure(byCommand)
	manager.Signal(syscall.SIGSTOP)
	id := submit(dir)
	waitCompleted(id)
	manager.Signal(syscall.SIGCONT)
	waitMessage("Job site-" + id + " is removed")
	waitJobs("")

	expect.NoError(t, manager.Stop())
	waitCompleted(submit(dir))
	waitMessage("no manager")
}

func TestSlurmPlacesAJobAcrossTheExportedTree(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"torus:3x3x2", "fattree:3x4", "faults/two-leaves.topo", "topologies/loginoff.topo", "topologies/psmn-x5.topo", "topologies/selene-compute.topo",
		"topologies/topograph-example.topo", "topologies/ufm-director-putty.topo", "topologies/ufm-small.topo", "topologies/avakas.ports",
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(name, "/") {
				name = filepath.Join(rig.Samples(t), name)
			}
			host := rig.WeftSim(t, name).On("")
			names := rig.File(t, "")
			watcher := host.Watch("--budget", "200000", "--node-name-map", names)
			watcher.WaitLog("no master")
			topology := host.Command("topology", "--format", "slurm")
			if !strings.Contains(topology, "Nodes=") {
				// Its adapters have their factory descriptions.
				var all []api.Node
				var lines []byte
				expect.NoError(t, json.Unmarshal([]byte(host.Command("nodes", "--json")), &all))
				for i, node := range all {
					lines = fmt.Appendf(lines, "%s \"%s%d\"\n", node.GUID, node.Type, i)
				}
				expect.NoError(t, os.WriteFile(names, lines, 0o600))
				host.Command("reload")
				topology = host.Command("topology", "--format", "slurm")
			}
			var nodes []string
			for _, match := range regexp.MustCompile(`Nodes=(\S+)`).FindAllStringSubmatch(topology, -1) {
				more, err := hostlist.Expand(match[1])
				expect.NoError(t, err)
				nodes = append(nodes, more...)
			}
			if nodes == nil {
				t.Fatalf("there is no host in:\n%s", topology)
			}
			slurm := rig.StartSlurmctld(t, nodes, topology)
			slurm.Run("sbatch", "-o", os.DevNull, "-N", fmt.Sprint(len(nodes)), "--wrap", "true")
			slurm.WaitUntil("the job has every node", func() bool { return slurm.Run("squeue", "-h", "-o", "%T %D") == fmt.Sprint("CONFIGURING ", len(nodes)) })
			if complaint := regexp.MustCompile(`(?i).*(invalid hostnames|lack access to|no switch can|switch.*(already|invalid)).*`).FindString(slurm.Log()); complaint != "" {
				t.Errorf("slurmctld says: %s", complaint)
			}
		})
	}
}

package rig

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Slurm is Debian's slurmctld on loopback, with a slurmd for each node.
type Slurm struct {
	*Process
	env []string
}

// StartSlurm adds options to slurm.conf. It skips the test where Slurm is not installed, or would listen beyond loopback.
func StartSlurm(t testing.TB, nodes []string, options string) *Slurm {
	t.Helper()
	return startSlurm(t, nodes, options, "")
}

// StartSlurmctld has a topology.conf, and nodes that are forever powering up, so that it places jobs with no slurmd.
func StartSlurmctld(t testing.TB, nodes []string, topology string) *Slurm {
	t.Helper()
	options := "TopologyPlugin=topology/tree\nSelectType=select/cons_tres\nSuspendTime=600\nResumeTimeout=600\nSuspendProgram=/bin/true\nResumeProgram=/bin/true\n"
	for _, node := range nodes {
		options += fmt.Sprintf("NodeName=%s NodeAddr=127.0.0.1 State=CLOUD\n", node)
	}
	return startSlurm(t, nil, options, topology)
}

func startSlurm(t testing.TB, nodes []string, options, topology string) *Slurm {
	t.Helper()
	for _, program := range []string{"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/bin/sbatch"} {
		if _, err := os.Stat(program); err != nil {
			t.Skipf("Slurm is not installed: %v", err)
		}
	}
	// Slurm listens either on every address, or on that of the host's name.
	host, err := os.Hostname()
	check(t, err)
	addresses, err := net.LookupIP(host)
	if err != nil || slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.IsLoopback() }) {
		t.Skipf("the name %s does not lead to loopback alone: %v, %v", host, addresses, err)
	}
	me, err := user.Current()
	check(t, err)
	port := func() string {
		_, port, _ := strings.Cut(freeAddress(t), ":")
		return port
	}
	dir := t.TempDir()
	conf := fmt.Sprintf(`ClusterName=site
SlurmctldHost=%[1]s
SlurmctldPort=%[2]s
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=%[3]s
SlurmdUser=%[3]s
StateSaveLocation=%[4]s
SlurmctldPidFile=%[4]s/slurmctld.pid
SlurmdPidFile=%[4]s/%%n.pid
SlurmdSpoolDir=%[4]s/%%n
ProctrackType=proctrack/pgid
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
PartitionName=all Nodes=ALL Default=YES
%[5]s
`, host, port(), me.Username, dir, options)
	for _, node := range nodes {
		conf += fmt.Sprintf("NodeName=%s NodeHostname=%s NodeAddr=%s Port=%s\n", node, host, host, port())
	}
	path := filepath.Join(dir, "slurm.conf")
	check(t, os.WriteFile(path, []byte(conf), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "topology.conf"), []byte(topology), 0o600))
	s := &Slurm{env: []string{"SLURM_CONF=" + path}}
	s.Process = newProcess(t, "slurmctld", s.env, "/usr/sbin/slurmctld", "-D").start()
	s.WaitLog("Running as primary controller")
	for _, node := range nodes {
		newProcess(t, "slurmd", s.env, "/usr/sbin/slurmd", "-D", "-N", node).start()
	}
	s.WaitUntil("the nodes are idle", func() bool { return nodes == nil || s.Run("sinfo", "-h", "-o", "%t") == "idle" })
	return s
}

// Run runs one of Slurm's commands, which must succeed, and returns what it printed.
func (s *Slurm) Run(argv ...string) string {
	s.t.Helper()
	p := newProcess(s.t, argv[0], s.env, argv...).start()
	if err := p.Wait(); err != nil {
		s.t.Fatalf("%v: %v\n%s%s", argv, err, p.Tail(), s.Tail())
	}
	return strings.TrimSpace(p.Output())
}

package sm

import (
	"context"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/logging"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/replica"
	"weft/internal/sm/failover"
)

// noticeTime is how much longer than a poll it can take to notice a master's death, with requests that time out.
const noticeTime = 4 * time.Second

// longestRedirect keeps ports that do not answer to the known M_Keys from holding up the first sweep.
const longestRedirect = 15 * time.Second

// takeover is what a term has from the copy of the last master's state.
type takeover struct {
	// isDead says that there is evidence of that master's death, and inStep that it was heard until then, or until it handed over.
	isDead, inStep bool
	// lid is that master's, if the ports named it when the term began, and otherwise zero.
	lid ib.LID
	// model is the copy of the fabric, from a takeover by it until the first discovery.
	model  *fabric.Fabric
	routes *plan.Predecessor
	// asked has the ports that have been told to register again for what the copy lacks. It is nil unless the others were spared that.
	asked map[ib.GUID]bool
}

// follow is for a standby, after each election.
func (c *copying) follow(master ib.GUID) {
	if c.takeover = (takeover{}); c.master.GUID != master {
		c.master, c.taken = replica.State{GUID: master}, map[replica.Kind]replica.Ref{}
	}
}

// takeOver begins a term by the copy of the fabric, so that hosts need not wait for a discovery. The sweep that follows checks it all.
func (l *loop) takeOver(ctx context.Context) error {
	c, t := &l.copying, &l.copying.takeover
	if l.isMaster() {
		return nil
	}
	l.followMaster()
	wasHanded, wasDead := l.schedule.role == standby && l.m.machine.State() == ib.SMMaster, t.isDead
	t.isDead, t.inStep = false, time.Since(c.master.Heard) < l.config.Election.Interval()+noticeTime && (wasHanded || !c.master.Outdated)
	// With engines that use VLs, a path's SL is not known before the routes are. The copy has no vports.
	if !wasHanded && !wasDead || !t.inStep || !c.master.Has(replica.Fabric) || !c.master.Led.Plain || c.master.Led.Virtual ||
		len(failover.Differences(c.policy, c.master.Led.Policy)) > 0 || c.config != l.config || l.config.Policy.Routing.MayUseVLs() {
		return nil
	}
	model, err := replica.ReadModel(c.master.Sections[replica.Fabric], *l.m.guid.Load())
	if !l.accepts(err) {
		return nil
	}
	for _, p := range model.AllPorts() {
		if wasDead && p.IsEnd && p.GUID == c.master.GUID {
			p.Info.CapMask &^= mad.CapIsSM
		}
	}
	l.forgetRoutes(false)
	own := model.WithPeers(fabric.Scope{}.With(model.Local))
	if same, err := discover.Confirm(ctx, l.client, model.Fabric, own); !same || err != nil {
		return err
	}
	// A manager that does not answer by the copy's routes may be taking over too.
	peers, err := discover.Managers(ctx, l.client, model.Fabric, fabric.Everything)
	if err != nil || slices.ContainsFunc(peers, func(p discover.Manager) bool { return p.Silent }) {
		return err
	}
	// The sweep finds these faults again.
	var faults fault.List
	l.election.peers = nil
	lead, err := l.elect(ctx, model.Fabric, fabric.Everything, &faults)
	if l.fabric, t.model = nil, model.Fabric; !lead || err != nil || t.lid == 0 {
		return err
	}
	l.fabric = model
	defer func() { l.fabric, l.published, l.wanted.taken = nil, false, nil }()
	return l.serveCopy(ctx, own, &faults)
}

// serveCopy makes this manager's own port a master's, and then has the SA answer and the ports turn to it.
func (l *loop) serveCopy(ctx context.Context, own fabric.Scope, faults *fault.List) error {
	f, began := l.fabric, time.Now()
	if l.takeIntent(ctx, f.Fabric, fabric.Everything, faults); l.wanted.guess != nil {
		return ctx.Err()
	}
	l.registry.aliases, l.registry.aliasVersion = l.m.sa.Aliases()
	settings := &plan.Settings{Fabric: f.Fabric, Policy: l.wanted.policy, LIDs: l.lids.guid2lid}
	if err := discover.Tables(ctx, l.client, f.Fabric, nil, own, false, faults); err != nil {
		return err
	}
	if err := l.configureLink(ctx, settings, own, faults); err != nil || !f.Ready(f.Local) {
		return err
	}
	l.publish(fabric.Everything)
	// Their only error is the context's, and the sweep tells whoever is left.
	telling, enough := context.WithTimeout(ctx, longestRedirect)
	defer enough()
	if l.writer.Begin(f, own, faults).Redirect(telling, settings, l.copying.takeover.lid) == nil {
		_ = l.redirectFormer(telling, settings, faults)
	}
	l.m.Log.InfoContext(logging.Milestone(), "took over by the copy of the last master's state", "took", time.Since(began).Round(time.Millisecond))
	return ctx.Err()
}

// configureLink follows the reading of the link's tables.
func (l *loop) configureLink(ctx context.Context, settings *plan.Settings, link fabric.Scope, faults *fault.List) error {
	_, err := l.writer.Begin(l.fabric, link, faults).Settings(ctx, settings, settings.PKeys(link, l.registry.aliases, new(plan.Layouts), faults))
	return err
}

// redirectFormer gives the last master's port all its settings. With MasterSMLID alone, the keys that it had as master would look like a host's.
func (l *loop) redirectFormer(ctx context.Context, settings *plan.Settings, faults *fault.List) error {
	f, former := l.fabric.Fabric, l.snapshot.ByLID(l.copying.takeover.lid)
	if former == fabric.NoPort || f.Port(former).Peer == fabric.NoPort || !f.FacesHost(f.Port(former).Peer) {
		return nil
	}
	// The switch is asked first, as a host that is gone would cost a timeout.
	for _, id := range [...]fabric.PortID{f.Port(former).Peer, former} {
		if same, err := discover.Confirm(ctx, l.client, f, fabric.Scope{}.With(id)); !same || err != nil {
			return err
		}
	}
	link := f.WithPeers(fabric.Scope{}.With(former))
	// Keys that differ may be a change that the copy lacks. The sweep has to see them as they are.
	if err := discover.Tables(ctx, l.client, f, nil, link, false, faults); err != nil || !l.portsAgree(f, l.wanted.taken.State) {
		return err
	}
	return l.configureLink(ctx, settings, link, faults)
}

// inherit takes up the rest of the copy as a term begins, if the master that it is from was the last.
func (l *loop) inherit(f *fabric.Fabric) {
	c, t := &l.copying, &l.copying.takeover
	// While this manager's link was down, however briefly, the master went on without it.
	*t = takeover{inStep: t.inStep && f.InUse(f.Local)}
	lid := l.lids.guid2lid[c.master.GUID].Base
	if !l.election.followed || !c.master.Led.Master || !slices.Equal(formerMasters(f, f.Port(f.Local).Info.LID), []ib.LID{lid}) {
		c.master = replica.State{}
		return
	}
	var err error
	t.lid = lid
	t.routes, err = failover.Routes(&c.master)
	l.accepts(err)
	if runs, err := failover.Health(&c.master); l.accepts(err) && c.master.Sections[replica.Health] != nil {
		l.m.health.inherit(runs)
	}
	dump, err := failover.Registrations(&c.master)
	if !l.accepts(err) || dump == nil {
		return
	}
	// With an older copy hosts register again, and multicast flows meanwhile.
	if l.m.sa.Inherit(dump); t.inStep && c.master.Has(replica.Registry) && !c.master.Led.Incomplete {
		t.asked = map[ib.GUID]bool{}
		l.writer.Inherit(f, lid)
	}
}

// reregisterLate tells the ports whose registrations the copy lacks to register again, once they know of this master.
func (l *loop) reregisterLate(ctx context.Context) error {
	c, t := &l.copying, &l.copying.takeover
	if !l.isMaster() || !l.published || t.asked == nil {
		return nil
	}
	var ports []fabric.PortID
	for _, guid := range slices.Concat(c.master.Led.Late, c.master.Summary.Late, l.m.sa.TakeDropped()) {
		if !t.asked[guid] {
			t.asked[guid], ports = true, append(ports, l.snapshot.FindEnd(guid), l.snapshot.EndpointByGUID(guid).Port)
		}
	}
	scope := fabric.Scope{}.With(ports...)
	if c.master.Summary.Incomplete {
		scope, t.asked = fabric.Everything, nil
	}
	if scope.IsEmpty() {
		return nil
	}
	var faults fault.List
	err := l.writer.Begin(l.fabric, scope, &faults).Reregister(ctx, l.routing.routes)
	if l.faults.Add(faults); faults.Blocks() {
		l.m.RequestSweep()
	}
	return err
}

package doctor

import (
	"fmt"
	"slices"

	"weft/internal/fault"
)

type kind struct {
	code   fault.Code
	advice string
}

// kinds are in order of rank: what may cause others comes before them.
var kinds = []kind{
	{fault.LinkDown, "Check this host's cable, and the switch behind it."},
	{fault.NoMaster, "Start a subnet manager, or read the log of the one that should be master."},
	{fault.SeveralMasters, "Stop all but one. Managers with different sm_keys do not yield to each other."},
	{fault.DuplicateGUID, "Unplug the copy, or give it a GUID of its own."},
	{fault.DuplicateLID, "Have the master sweep. If the LIDs stay, look for a second manager, or for a LID that was set by hand."},
	{fault.MissingSwitch, "Check its power and its console. If it is gone for good, weft forget drops it."},
	{fault.SilentPeer, "Load the host's driver, or reboot the device. If M_Keys are in use, give weft the key."},
	{fault.Unreadable, "Look for a bad cable on the way there, or reboot the device."},
	{fault.BadDevice, "Reboot the device, and check its firmware."},
	{fault.NotActive, "Have the master sweep, and look for these ports in its log."},
	{fault.Unreachable, "Have the master route the fabric again, and look in its log for the switch."},
	{fault.CreditLoop, "Use a routing engine that has no loops on this fabric. weft route shows what each would do."},
	{fault.PKeyDropped, "Have the master sweep. If the switch port's table is full, put the host into fewer partitions."},
	{fault.CannotJoin, "Lower the group's mtu or rate in the partition file or with weft partitions add, or give these hosts better links."},
	{fault.VirtualizationStopped, "If the host was only rebooting, restart weft. Otherwise check the adapter's firmware, and report it with a weft snapshot."},
	{fault.VirtualizationOff, "Set virt_enabled 2, and reload."},
	{fault.VPortsUnknown, "Report it with a weft snapshot, and stay with NVIDIA's manager for these hosts' functions."},
	{fault.VPortNotActive, "Give each function a GUID, and look for it in the master's log. OpenSM serves no vports."},
	{fault.VPortRefused, "Give the function a GUID of its own. If its host is a hypervisor, list that in guest_host_guids, and reload."},
	{fault.VPortFailed, "Restart the function on its host. If that does not help, report it with a weft snapshot."},
	{fault.VPortKeysKept, "List its host in guest_host_guids, name the vport or ALL_VCAS in those partitions, and reload."},
	{fault.UnhealthyLink, "Reseat the cable, and replace it if that does not help."},
	{fault.PortErrors, "Clear the counters. If they rise again, clean and reseat the cable, and then replace it."},
	{fault.ThrottledLink, "Reseat the cable, check that it is rated for the speed, and train it again with weft port reset."},
	{fault.MissingCable, "Reseat or replace the cable, or enable the port if it is disabled."},
	{fault.MissingHost, "Check that the host is on, that its driver is loaded, and its cable."},
	{fault.Miscabled, "Move the cables as the plan has them, or correct the plan and reload. weft verify lists them all."},
	{fault.StrayCable, "Move the cable to where those of its peers go, or remove it."},
	{fault.FewUplinks, "Look for a cable that is loose, dead or was never laid."},
	{fault.WrongRail, "Move each cable to the leaf of its rail."},
	{fault.MixedFirmware, "Bring them to one version. weft inventory lists them."},
}

// rankOf puts the manager's other alarms last.
func rankOf(code fault.Code) int {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.code == code }); i >= 0 {
		return i
	}
	return len(kinds)
}

func adviceOn(code fault.Code) string {
	if i := rankOf(code); i < len(kinds) {
		return kinds[i].advice
	}
	return fmt.Sprintf("See %s in messages.md of weft's manual.", code)
}

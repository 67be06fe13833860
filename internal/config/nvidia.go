package config

import (
	"slices"
	"strconv"
	"strings"
)

// vendorGroup is options of NVIDIA's manager that weft lacks, and that are switched on in the same way.
type vendorGroup struct {
	// when says in words what isOn tests. Without isOn, the options only tune another, or that manager's insides.
	when string
	isOn func(value string) bool
	// protects says that the fabric is more open without them.
	protects bool
	names    string
}

// isSet is all that can be said of an option whose meaning is not known.
func isSet(value string) bool {
	n, err := strconv.ParseInt(value, 0, 64)
	return (err != nil || n > 0) && !slices.Contains([]string{"", "false", unset, "none", "off"}, strings.ToLower(value))
}

// isEnabled is for a choice among ignore, disable and enable.
func isEnabled(value string) bool {
	n, err := strconv.ParseInt(value, 0, 64)
	return err != nil && isSet(value) || n >= 2
}

func isNot(off uint64) func(string) bool {
	return func(value string) bool {
		n, err := strconv.ParseUint(value, 0, 64)
		return err != nil || n != off
	}
}

func isOneOf(words ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(words, strings.ToLower(value)) }
}

const whenSet = "TRUE, a file or above 0"

var vendorGroups = []vendorGroup{
	{whenSet, isSet, true, `service_name2key_map_file
		validate_smps tenants_policy_enabled topo_config_enabled router_policy_enabled held_back_sw_file hm_ports_health_policy_file`},
	{"2", isEnabled, true, `cc_key_enable vs_key_enable n2n_key_enable`},
	{"isolate or no_discover", isOneOf("isolate", "no_discover"), true, `hm_ca_reboot_action hm_sw_reboot_action
		hm_ca_unresponsive_action hm_sw_unresponsive_action hm_ca_noisy_action hm_sw_noisy_action hm_ca_seterr_action
		hm_sw_seterr_action hm_ca_flapping_action hm_sw_flapping_action hm_ca_illegal_action hm_sw_illegal_action`},
	{"2", isEnabled, false, `sharp_enabled mlnx_congestion_control fast_recovery_enabled`},
	{whenSet, isSet, false, `ar_mode shield_mode hbf_sl_mask adaptive_timeout_sl_mask enable_vl_packing support_mlnx_enhanced_link
		suppress_mc_pkey_traps hm_unhealthy_ports_checks master_sm_priority master_sm_lid enable_sm_port_failover lids_per_rtr
		max_op_vls_ca max_op_vls_sw max_op_vls_rtr max_neighbor_mtu default_mcg_mtu default_mcg_rate mc_primary_root_guid
		mc_secondary_root_guid mc_roots_file pgrp_policy_file topo_policy_file rch_policy_file device_configuration_file
		enhanced_qos_policy_file offsweep_balancing_enabled pqft_structure updn_lid_tracking_mode dor_hyper_cube_mode
		use_scatter_for_switch_lid routing_flags multicast_optimization rereg_on_guid_migr aguid_inout_notice allow_sm_port_reset
		rtr_aguid_enable rtr_pr_flow_label rtr_pr_tclass rtr_pr_sl plugin_name force_heavy_sweep_window verbose_bypass_policy_file
		activity_report_subjects enable_subnet_lst sa_db_dump_file dump_ar`},
	{"not 0xff", isNot(0xff), false, `override_create_mcg_sl rtr_pr_mtu rtr_pr_rate`},
	{"not 0xffffffff", isNot(0xffffffff), false, `consolidate_ipv4_mask`},
	{"logical or physical", isOneOf("logical", "physical"), false, `port_speed_change_action port_ext_speed_change_action
		port_ext_speed2_change_action port_mepi_speed_change_action`},
	{"", nil, false, `support_mepi_speeds mepi_enabled_speeds mepi_cache_enabled additional_mepi_force_devices
		additional_gi_supporting_devices disable_default_gi_support mlnx_enhanced_link_enable port_mtu_change_action
		port_vl_change_action port_ame_bit_change_action enable_queries_during_routing calculate_missing_routes max_cas_on_spine
		find_roots_color_algorithm dfp_find_roots_color_algorithm dfp_max_cas_on_spine dfp_down_up_turns_mode
		fast_recovery_conf_file ftree_ca_order_dump_file routing_threads_num max_threads_per_core smp_threads gmp_threads
		gmp_traps_threads_num offsweep_balancing_window updn_lid_tracking_converge_routes updn_lid_tracking_prefer_total_routes
		improved_lmc_path_distribution max_topologies_per_sw auto_join_hca_wo_topo enable_inc_mc_routing get_mft_tables
		sm_db_dump load_inform_info_from_sadb sa_pr_full_world_queries_allowed max_msg_fifo_len drop_subscr_on_report_fail
		reports max_sa_reports_queued max_sa_reports_on_wire
		use_optimized_port_mask_slvl enable_crashd client_rereg_mode
		enhanced_qos_vport0_unlimit_default_rl congestion_control_policy_file ppcc_algo_dir cc_key_lease_period
		cc_key_protect_bit vs_key_lease_period vs_key_ci_protect_bits vs_max_outstanding_mads n2n_key_lease_period
		n2n_key_protect_bit n2n_max_outstanding_mads key_mgr_seed hm_num_reboots hm_reboots_period_secs hm_num_no_resp_sweeps
		hm_num_no_resp_sweeps_window hm_num_traps hm_num_traps_period_secs hm_num_set_err_sweeps hm_num_set_err_sweeps_window
		hm_num_flapping_sweeps hm_num_flapping_sweeps_window hm_num_illegal hm_ca_manual_action hm_sw_manual_action
		max_seq_redisc sm_assign_guid_func aguid_default_hop_limit max_alt_dr_path_retries max_wire_smps_per_device
		sweep_every_hup_signal
		osm_stats_interval osm_stats_dump_limit osm_stats_dump_per_sm_port osm_perflog_dump_limit enable_performance_logging
		router_policy_file rtr_selection_function rtr_selection_seed rtr_selection_algo_parameters subnet_lst_file standalone
		ar_sl_mask ar_transport_mask ar_tree_asymmetric_flow enable_ar_by_device_cap cache_ar_group_id adv_routing_engine
		pfrn_sl pfrn_mask_clear_timeout pfrn_mask_force_clear_timeout hbf_hash_type hbf_seed_type hbf_seed hbf_hash_fields
		hbf_weights topo_config_file tenants_policy_file`},
}

// vendorOptions finds a name's group.
func vendorOptions() map[string]*vendorGroup {
	groups := map[string]*vendorGroup{}
	for i := range vendorGroups {
		for name := range strings.FieldsSeq(vendorGroups[i].names) {
			groups[name] = &vendorGroups[i]
		}
	}
	return groups
}

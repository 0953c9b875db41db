extends "machine.gd"
## A home router. It lets in only answers and forwarded ports, and has no hairpin.

const INSIDE := "192.168.1.1"
## Without the rule for input, a packet that came too early would take the port of its answer.
const RULES := """
flush ruleset
table inet home {
	chain input {
		type filter hook input priority 0
		iifname "wan" meta l4proto != ipv6-icmp drop
	}
	chain forward {
		type filter hook forward priority 0
		iifname "wan" ct status dnat accept
		iifname "wan" ct state != { established, related } drop
	}
	chain prerouting { type nat hook prerouting priority -100; }
	chain postrouting {
		type nat hook postrouting priority 100
		oifname "wan" meta nfproto ipv4 masquerade %s
	}
}
"""
const UPNP_RULES := """
add chain inet home upnp_forward
add chain inet home upnp_prerouting
add chain inet home upnp_postrouting
add rule inet home prerouting jump upnp_prerouting
"""
const UPNP_SETTINGS := """
ext_ifname=wan
listening_ip=lan
secure_mode=yes
uuid=00000000-0000-0000-0000-000000000001
upnp_table_name=home
upnp_nat_table_name=home
upnp_forward_chain=upnp_forward
upnp_nat_chain=upnp_prerouting
upnp_nat_postrouting_chain=upnp_postrouting
"""

## Tells it from the other routers, in its addresses.
var number: int
## How many machines are behind it.
var machines := 0

var _has_random_ports: bool
var _upnp: Program


func _init(test: TestCase, has_random_ports: bool):
	super(test)
	_has_random_ports = has_random_ports
	run(
		[
			"echo 1 >/proc/sys/net/ipv4/ip_forward",
			"ip link add name lan type bridge",
			"ip address add %s/24 dev lan" % INSIDE,
			"ip link set lan up",
		]
	)
	_load_plain_rules()


## Every mapping expires at once.
func forget_mappings():
	run(["conntrack --flush"])


## From now on it chooses a port for each destination, also for those that had one.
func turn_random():
	_has_random_ports = true
	_load_plain_rules()
	forget_mappings()


## The provider gives it another address, which ends every mapping.
func change_address(new_address: String):
	run(
		[
			"ip -4 address flush dev wan",
			"ip address add %s/24 dev wan" % new_address,
			"conntrack --flush",
		]
	)
	address = new_address


## Starts miniupnpd, with these further lines in its configuration.
func start_upnp(settings := []):
	load_rules(UPNP_RULES)
	var log := _test.make_folder().path_join("log")
	var file := _write(UPNP_SETTINGS + "\n".join(settings))
	_upnp = start(["miniupnpd", "-d", "-f", file, "-P", log + ".pid"], log)
	wait_for_file(log, "HTTP listening")
	# It joins the multicast group of searches after that.
	run(["timeout 30 sh -c 'until ip maddress | grep -q 239.255.255.250; do sleep 0.01; done'"])


## As a power cut would, which also ends every forwarding.
func stop_upnp():
	_upnp.kill()
	_load_plain_rules()
	forget_mappings()


## The ports that miniupnpd forwards, each like "udp 7777 to 192.168.1.2:7777".
func forwarded_ports() -> Array:
	var listing := run(["nft --numeric list chain inet home upnp_prerouting"])
	var rule := RegEx.create_from_string(r"(0x11|0x6) th dport (\d+) dnat ip to ([\d.:]+)")
	var ports := []
	for found in rule.search_all(listing):
		var protocol := "udp" if found.get_string(1) == "0x11" else "tcp"
		ports.append("%s %s to %s" % [protocol, found.get_string(2), found.get_string(3)])
	ports.sort()
	return ports


func _load_plain_rules():
	load_rules(RULES % ("random" if _has_random_ports else ""))

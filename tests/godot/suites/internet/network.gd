extends RefCounted
## An internet of the test's own: network namespaces, joined by a switch that delays every frame.
## It has no way out, so its public addresses are no one else's.

const Machine := preload("machine.gd")
const Router := preload("router.gd")

## miniupnpd will not work on the ranges that are set aside for examples.
const PUBLIC := "11.0.0.%d"
const PUBLIC_V6 := "2001:db8::%d"
const HOME := "192.168.1.%d"
const HOME_V6 := "2001:db8:%d::%d"

## The suite's own namespace. It is offline until it is given to [method plug_in].
var here: Machine

var _test: TestCase
var _switch: Machine
var _has_ipv6: bool
var _public: Array[Machine] = []
var _last_spare := 100


## Any two public addresses are [param round_trip_ms] apart. With [param has_ipv6], every machine
## also has a global IPv6 address, behind its router's firewall.
func _init(test: TestCase, round_trip_ms := 50, has_ipv6 := false):
	_test = test
	_has_ipv6 = has_ipv6
	here = Machine.new(test, true)
	if here.run(["ip -oneline link show up"]).count("\n") != 1:
		OS.crash("The suite is not in a network namespace of its own: set BROADCASTS.")
	_switch = Machine.new(test)
	_switch.run(["echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 || true"])
	var ready := test.make_folder().path_join("ready")
	_switch.start(["python3", "-m", "tools.slow_switch", str(round_trip_ms / 2.0), ready])
	_switch.wait_for_file(ready)


## A machine with a public address.
func add_server() -> Machine:
	var server := Machine.new(_test)
	_connect(server)
	return server


## It keeps a socket's port where it can. With [param has_random_ports] it chooses one for each
## destination, as many mobile networks do.
func add_router(has_random_ports := false) -> Router:
	var router := Router.new(_test, has_random_ports)
	router.number = _connect(router)
	if _has_ipv6:
		var inside := HOME_V6 % [router.number, 1]
		(
			router
			. run(
				[
					"echo 1 >/proc/sys/net/ipv6/conf/all/forwarding",
					"ip address add %s/64 dev lan nodad" % inside,
				]
			)
		)
	return router


func add_machine(router: Router) -> Machine:
	return plug_in(Machine.new(_test), router)


## Every home has the same private addresses, as in life.
func plug_in(machine: Machine, router: Router) -> Machine:
	router.machines += 1
	var number := router.machines + 1
	_lay_cable(machine, "eth", router, "port%d" % number)
	router.run(["ip link set port%d master lan" % number])
	machine.address = HOME % number
	var lines := [
		"ip address add %s/24 dev eth" % machine.address,
		"ip route add default via " + Router.INSIDE,
	]
	if _has_ipv6:
		lines.append("ip address add %s/64 dev eth nodad" % (HOME_V6 % [router.number, number]))
		lines.append("ip route add default via " + HOME_V6 % [router.number, 1])
	machine.run(lines)
	if machine == here:
		_test.after(func(): machine.run(["ip link delete eth"]))
	return machine


## Gives the router a public address that nothing has had.
func renumber(router: Router):
	_last_spare += 1
	router.change_address(PUBLIC % _last_spare)


## Returns the number in the machine's public addresses.
func _connect(machine: Machine) -> int:
	_public.append(machine)
	var number := _public.size()
	machine.address = PUBLIC % number
	_lay_cable(machine, "wan", _switch, "line%d" % number)
	machine.run(["ip address add %s/24 dev wan" % machine.address])
	if _has_ipv6:
		machine.run(["ip address add %s/64 dev wan nodad" % (PUBLIC_V6 % number)])
		for other in range(1, number):
			_route_to_home(_public[other - 1], number)
			_route_to_home(machine, other)
	return number


func _route_to_home(from: Machine, number: int):
	from.run(["ip route add %s/64 via %s" % [HOME_V6 % [number, 0], PUBLIC_V6 % number]])


func _lay_cable(near: Machine, near_name: String, far: Machine, far_name: String):
	var cable := [near_name, far_name, far.pid]
	(
		near
		. run(
			[
				# Or an address could not be used for its first second.
				"echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad || true",
				"ip link add name %s type veth peer name %s netns %d" % cable,
				"ip link set %s up" % near_name,
			]
		)
	)
	far.run(["ip link set %s up" % far_name])

extends "../session/room_case.gd"
## A real relay on a server, this game as the host in one home, and its friends in others.

const Network := preload("network.gd")
const Friend := preload("friend.gd")

const BROADCASTS := true
const NEEDS := "conntrack miniupnpd nft"
const KEEPS_PORTS := false
const RANDOM_PORTS := true

var network: Network
var relay: Program
var home: Network.Router
## The project settings of every game, once there is a network.
var settings := {}


func build(has_random_ports: bool, has_ipv6 := false):
	Engine.max_fps = 60
	network = Network.new(self, 50, has_ipv6)
	var server := network.add_server()
	var log := make_folder().path_join("log")
	relay = server.start([OS.get_environment("TANDEM_RELAY"), "--bind", server.address], log)
	server.wait_for_file(log, "metrics_url=")
	var url := FileAccess.get_file_as_string(log).get_slice("\n", 0).trim_prefix("relay_url=")
	settings["tandem/relay_url"] = url
	for key in settings:
		override(key, settings[key])
	home = network.add_router(has_random_ports)
	network.plug_in(network.here, home)


func add_friend(router: Network.Router) -> Friend:
	return Friend.new(network.add_machine(router), {}, settings)


## Returns once the room has its code.
func host_with_code(properties := {}) -> TandemSession:
	var host := make(properties.merged({bind_address = "*"}))
	assert_eq(host.host(), OK)
	await until(host.get_join_code, 30.0)
	return host


## Has the friend join by the room's code. Returns what `knock` in friend_process.gd does.
func invite(host: TandemSession, friend: Friend) -> Dictionary:
	var answer: Dictionary = await friend.ask(&"knock", host.get_join_code())
	assert_eq(answer.verdict, "joined")
	friend.id = answer.id
	return answer


## Waits until a reliable packet has gone to each friend and back.
func talk(host: TandemSession, friends: Array):
	var awaited := friends.map(func(friend): return friend.id)
	var hear := func(peer: int, _bytes: PackedByteArray): awaited.erase(peer)
	api(host).peer_packet.connect(hear)
	for peer: int in awaited:
		assert_eq(api(host).send_bytes(PackedByteArray([1]), peer), OK)
	await until(func(): return awaited.is_empty(), 60.0)
	api(host).peer_packet.disconnect(hear)


## On a busy machine, a friend may be relayed for a moment before its direct route is found.
func assert_route(host: TandemSession, friend: Friend, route: String):
	await until(func(): return host.get_player(friend.id).get("route") == route, 40.0, route)
	await talk(host, [friend])
	assert_eq(host.get_player(friend.id).route, route)

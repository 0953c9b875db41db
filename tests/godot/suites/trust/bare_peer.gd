extends Node
## An ENet peer of Godot's with no MultiplayerAPI on top: it sends whatever it is given.

var peer := ENetMultiplayerPeer.new()
var received: Array[PackedByteArray] = []


func _process(_delta):
	if peer.get_connection_status() != MultiplayerPeer.CONNECTION_DISCONNECTED:
		peer.poll()
	while peer.get_available_packet_count():
		received.append(peer.get_packet())


func _exit_tree():
	peer.close()


func is_online() -> bool:
	return peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED


## Everything goes reliably, so that what is sent next proves that this has arrived.
func send(packet: PackedByteArray):
	peer.put_packet(packet)


## What follows [param start] in the first packet that has it, or null.
func find(start: PackedByteArray) -> Variant:
	for packet in received:
		if packet.slice(0, start.size()) == start:
			return packet.slice(start.size())
	return null

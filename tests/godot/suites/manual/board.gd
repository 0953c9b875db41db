extends Node  # TandemReplica: properties = ["cells", "turn"]

var cells: Array[int] = [0, 0, 0, 0, 0, 0, 0, 0, 0]
var turn := 1

# A player, the host too, calls play.rpc_id(1, cell).
@rpc("any_peer", "call_local")
func play(cell: int) -> void:
	var peer := multiplayer.get_remote_sender_id()
	if multiplayer.is_server() and peer == turn and cell in range(9) and cells[cell] == 0:
		cells[cell] = peer
		var peers := [1] + Array(multiplayer.get_peers())
		turn = peers[(peers.find(peer) + 1) % peers.size()]

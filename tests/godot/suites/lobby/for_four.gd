extends TandemLobby
## The title scene of a game for four.


func _enter_tree():
	multiplayer.session.max_players = 4

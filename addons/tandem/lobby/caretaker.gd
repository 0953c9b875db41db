extends Node
## Outlives a dedicated server's lobby that the game's scene has replaced, and brings the lobby's
## scene back when the last player has gone.

var _session: TandemSession
var _lobby_scene: String


func _init(session: TandemSession, lobby_scene: String) -> void:
	_session = session
	_lobby_scene = lobby_scene
	name = "TandemCaretaker"
	# Deferred, so that a game which ends its own match comes first.
	session.player_left.connect(_review.unbind(1), CONNECT_DEFERRED)
	session.returned_to_lobby.connect(queue_free)
	session.left.connect(queue_free.unbind(2))


func _review() -> void:
	if not is_queued_for_deletion() and _session.get_players().is_empty():
		_session.return_to_lobby()
		# Not the session's change_scene(), which would send each newcomer to this scene.
		get_tree().change_scene_to_file(_lobby_scene)

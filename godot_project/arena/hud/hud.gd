extends CanvasLayer
## Health, scores, and the panel that makes the connection worse.

var _player: Player

@onready var arena: Arena = get_parent()
@onready var session := TandemMultiplayer.of(self).session


func _process(_delta: float) -> void:
	var players := arena.get_players()
	(%Scoreboard as Scoreboard).show_players(players)
	%Network.visible = Input.mouse_mode != Input.MOUSE_MODE_CAPTURED
	if not is_instance_valid(_player):
		%Message.text = "Joining…"
		for player in players:
			if player.is_mine():
				_follow(player)
		return
	%Health.value = _player.health
	%HealthText.text = str(_player.health)
	%Rocket.value = 1.0 - float(_player.weapons.rocket_cooldown) / Weapons.ROCKET_TICKS
	%Message.text = "" if _player.health > 0 else "Respawning…"


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_cancel"):
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	elif event.is_action_pressed("fire"):
		Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
	elif event.is_action_pressed("stats"):
		%Stats.visible = not %Stats.visible


func _follow(player: Player) -> void:
	_player = player
	player.weapons.hit_confirmed.connect((%Crosshair as Crosshair).show_hit)


func _on_link_changed(_value: float) -> void:
	%LatencyText.text = "Added latency: %d ms" % %Latency.value
	%LossText.text = "Packet loss: %d%%" % %Loss.value
	session.set_simulation(%Latency.value, 0, %Loss.value)


func _on_hitboxes_toggled(enabled: bool) -> void:
	if _player:
		arena.rewind_view.watch.rpc_id(1, enabled)


func _on_leave_pressed() -> void:
	session.leave()

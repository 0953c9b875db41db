extends HBoxContainer
## A player in the room.

signal kick_requested(peer: int)

const Palette := preload("palette.gd")

## In a narrower row, the route would leave no room for the name.
const WIDTH_FOR_ROUTE := 400.0

var _peer := 0

@onready var kick_button: Button = %Kick


func _ready() -> void:
	kick_button.pressed.connect(func() -> void: kick_requested.emit(_peer))


func show_player(player: Dictionary, is_own: bool, may_kick: bool) -> void:
	_peer = player.id
	var is_host := _peer == 1
	var name_label: Label = %PlayerName
	name_label.text = player.name
	_tint(name_label, is_own, Palette.player_name(self))
	(%Relayed as Label).visible = player.route == "relayed" and size.x >= WIDTH_FOR_ROUTE
	var state: Label = %State
	if is_host:
		state.text = "Host"
	elif not player.connected:
		state.text = "Reconnecting…"
	else:
		state.text = "Ready" if player.ready else "Not ready"
	_tint(state, state.text == "Ready", Palette.ready(self))
	(%Ping as Label).text = "" if is_host else tr("%d ms") % player.ping_ms
	# The host's own button only keeps the columns in line.
	kick_button.visible = may_kick
	kick_button.disabled = is_host
	kick_button.focus_mode = Control.FOCUS_NONE if is_host else Control.FOCUS_ALL
	kick_button.modulate.a = 0.0 if is_host else 1.0


func _tint(label: Label, tinted: bool, color: Color) -> void:
	if tinted:
		label.add_theme_color_override(&"font_color", color)
	else:
		label.remove_theme_color_override(&"font_color")

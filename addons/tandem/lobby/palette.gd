## The lobby's own colours: the theme's, under the type TandemLobby, or else these.

static func error(control: Control) -> Color:
	return _themed(control, &"error_color", Color("ff8f80"))


static func ready(control: Control) -> Color:
	return _themed(control, &"ready_color", Color("7fdc96"))


static func player_name(control: Control) -> Color:
	return _themed(control, &"name_color", Color("8ec5ff"))


static func _themed(control: Control, item: StringName, fallback: Color) -> Color:
	if control.has_theme_color(item, &"TandemLobby"):
		return control.get_theme_color(item, &"TandemLobby")
	return fallback

class_name Scoreboard
extends GridContainer
## Three columns of plain labels, so that a player's name is only ever text.


func show_players(players: Array[Player]) -> void:
	players.sort_custom(func(a: Player, b: Player) -> bool: return a.kills > b.kills)
	var cells: Array[String] = ["Player", "Kills", "Deaths"]
	var colours: Array[Color] = [Color.LIGHT_GRAY]
	for player in players:
		cells.append_array([player.nickname, str(player.kills), str(player.deaths)])
		colours.append((player.get_node("Avatar") as Avatar).colour.lightened(0.3))
	while get_child_count() < cells.size():
		add_child(Label.new())
	for i in get_child_count():
		var label: Label = get_child(i)
		label.visible = i < cells.size()
		if label.visible:
			label.text = cells[i]
			label.modulate = colours[floori(i / 3.0)]
			label.horizontal_alignment = (
				HORIZONTAL_ALIGNMENT_RIGHT if i % 3 else HORIZONTAL_ALIGNMENT_LEFT
			)

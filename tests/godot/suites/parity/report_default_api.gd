extends TestCase


func run(_arguments):
	return [multiplayer.get_class(), MultiplayerAPI.create_default_interface().get_class()]

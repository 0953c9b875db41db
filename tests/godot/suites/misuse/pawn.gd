extends CharacterBody3D
## Tells the stage of each call from Tandem.

static var on_call: Callable

var health := 100
var fires := false


func _tandem_tick(_input, delta):
	position.x += delta
	if fires:
		$TandemPredictor.emit_event("shot")
		fires = false
	_tell("_tandem_tick")


func _ready():
	if scene_file_path:
		_tell("_ready of a spawned node")


@rpc("any_peer")
func poke():
	_tell("an RPC")


func _tell(what):
	if on_call.is_valid() and is_inside_tree():
		on_call.call("%s on %s" % [what, get_path().get_name(2)])

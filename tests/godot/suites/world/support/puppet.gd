extends Node
## A script for any class of node, with the habits that make state hard to deliver.

const LISTED := [
	"shield", "most", "health", "mode", "items", "friend", "glow", "Made:process_priority"
]

## It is listed before the limit that clamps it.
var shield := 5:
	set(value):
		shield = mini(value, most)
		if is_node_ready():
			$Made.set_meta("shield", shield)
var most := 10:
	set(value):
		most = value
		shield = shield
var mode := 0
var items: Array[int] = []
var friend: Node
var glow := 0.0
## Sent only by spawn().
var team := 0

@onready var health := 100


func _ready() -> void:
	mode = 1
	var made := Node.new()
	made.name = "Made"
	add_child(made)

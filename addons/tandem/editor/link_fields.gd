@tool
extends RefCounted
## The three numbers of [method TandemSession.set_simulation], as controls.

signal changed

const Style := preload("style.gd")

## The caption, the unit, the most and the explanation of each.
const FIELDS: Array[Array] = [
	["Latency", "ms", 2000.0, "Added to the round trip, half each way."],
	["Jitter", "ms", 1000.0, "How much the latency varies."],
	["Loss", "%", 100.0, "The share of datagrams that is dropped, each way."],
]

## The latency, the jitter and the loss. Setting it does not emit [signal changed].
var values: Array:
	get:
		return _boxes.map(func(box: SpinBox) -> float: return box.value)
	set(numbers):
		for index in _boxes.size():
			_boxes[index].set_value_no_signal(numbers[index])

var _boxes: Array[SpinBox] = []


## Adds a caption and a field for each number to [param parent].
func _init(parent: Control) -> void:
	for field in FIELDS:
		var caption := Label.new()
		caption.text = field[0]
		var box := SpinBox.new()
		box.name = field[0]
		box.suffix = field[1]
		box.max_value = field[2]
		box.tooltip_text = field[3]
		box.accessibility_name = field[0]
		box.step = 0.5 if box.suffix == "%" else 1.0
		box.custom_minimum_size.x = Style.scaled(100)
		box.value_changed.connect(changed.emit.unbind(1))
		parent.add_child(caption)
		parent.add_child(box)
		_boxes.append(box)

@tool
extends "name_list.gd"
## Edits a [code]quantize[/code] dictionary: each name has its least value, its most, and its bits.

const CAPTIONS: PackedStringArray = ["min", "max", "bits"]
const BITS := 2

var _fields: Dictionary[String, HBoxContainer] = {}


func _update_property() -> void:
	super()
	for listed in _shown:
		var numbers := _range_of(listed)
		for index in CAPTIONS.size():
			(_fields[listed].get_child(index) as Range).set_value_no_signal(numbers[index])
		var step: float = (numbers[1] - numbers[0]) / (2.0 ** numbers[BITS] - 1.0)
		_fields[listed].propagate_call(
			&"set_tooltip_text", ["Steps of about %s" % String.num(step, 5)]
		)


func _names() -> PackedStringArray:
	return PackedStringArray((_value() as Dictionary).keys())


func _value_for(names: PackedStringArray) -> Variant:
	var ranges := {}
	for listed in names:
		ranges[listed] = (_value() as Dictionary).get(listed, _first_range(listed))
	return ranges


func _make_row(listed: String) -> Control:
	var fields := HBoxContainer.new()
	for index in CAPTIONS.size():
		var field := EditorSpinSlider.new()
		field.label = CAPTIONS[index]
		field.control_state = EditorSpinSlider.CONTROL_STATE_HIDE
		field.size_flags_horizontal = SIZE_EXPAND_FILL
		field.read_only = read_only
		field.min_value = 1 if index == BITS else 0
		field.max_value = 32
		field.step = 1.0 if index == BITS else 0.00001
		field.allow_greater = index != BITS
		field.allow_lesser = index != BITS
		field.value_changed.connect(_on_number_changed.bind(listed, index))
		fields.add_child(field)
	_fields[listed] = fields
	var row := VBoxContainer.new()
	row.add_theme_constant_override(&"separation", 0)
	row.add_child(super(listed))
	row.add_child(fields)
	return row


## A malformed entry shows as a new one would, and is mended by changing one of its numbers.
func _range_of(listed: String) -> Array:
	var numbers: Array = type_convert((_value() as Dictionary).get(listed), TYPE_ARRAY)
	var is_number := func(part: Variant) -> bool: return part is int or part is float
	if numbers.size() == CAPTIONS.size() and numbers.all(is_number):
		return numbers.duplicate()
	return _first_range(listed)


func _first_range(listed: String) -> Array:
	var entry := catalogue.find(listed)
	if entry and entry.range_hint:
		var ends := entry.range_hint.split_floats(",")
		if entry.type == TYPE_INT:
			var bits := ceili(log(ends[1] - ends[0] + 1.0) / log(2.0))
			return [ends[0], ends[1], clampi(bits, 10, 32)]
		# The inspector shows such a value, and its range, in degrees.
		var unit := PI / 180.0 if "radians" in entry.range_hint else 1.0
		return [ends[0] * unit, ends[1] * unit, 10]
	match entry.type if entry else TYPE_NIL:
		TYPE_INT:
			return [0.0, 255.0, 8]
		TYPE_COLOR:
			return [0.0, 1.0, 8]
	return [-1.0, 1.0, 8] if catalogue.kind == Catalogue.Kind.INPUTS else [-100.0, 100.0, 16]


func _on_number_changed(number: float, listed: String, index: int) -> void:
	var numbers := _range_of(listed)
	numbers[index] = number
	numbers[BITS] = int(numbers[BITS])
	var ranges := (_value() as Dictionary).duplicate()
	ranges[listed] = numbers
	emit_changed(get_edited_property(), ranges)

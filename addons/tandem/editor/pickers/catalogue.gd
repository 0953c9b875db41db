@tool
extends RefCounted
## What one list of a Tandem node may name, read from the scene as it is now.

enum Kind { PROPERTIES, RPCS, REPLICATED, INPUTS }

const Catalogue := preload("catalogue.gd")

## The type of an entry that is a method.
const METHOD := TYPE_CALLABLE
const UNSENDABLE: Array[Variant.Type] = [TYPE_OBJECT, TYPE_CALLABLE, TYPE_SIGNAL, TYPE_RID]
const LEFT_OUT: PackedStringArray = ["name", "scene_file_path", "unique_name_in_owner"]
## The types that can be quantised, with the parts that can be listed alone.
const NUMBERS: Dictionary[int, String] = {
	TYPE_INT: "",
	TYPE_FLOAT: "",
	TYPE_VECTOR2: "xy",
	TYPE_VECTOR2I: "xy",
	TYPE_VECTOR3: "xyz",
	TYPE_VECTOR3I: "xyz",
	TYPE_VECTOR4: "xyzw",
	TYPE_VECTOR4I: "xyzw",
	TYPE_QUATERNION: "xyzw",
	TYPE_COLOR: "rgba",
}

var kind: Kind
var numbers_only := false

var _holder: Node


class Entry:
	## As the list holds it, such as "Gun:ammo".
	var listed: String
	var label: String
	var type: Variant.Type
	## The script or class that declares it.
	var group: String
	## The hint string of its exported range, if it has one.
	var range_hint := ""


## Returns null if [param list] is not a list of names.
static func of(holder: Node, list: String) -> Catalogue:
	var kinds: Dictionary[String, Kind] = {"properties": Kind.PROPERTIES}
	if holder is TandemInput:
		kinds = {"events": Kind.INPUTS, "quantize": Kind.INPUTS}
	elif holder is TandemReplica:
		kinds.owner_only_properties = Kind.PROPERTIES
		kinds.announced_properties = Kind.PROPERTIES
		kinds.owner_only_rpcs = Kind.RPCS
		kinds.interpolated_properties = Kind.REPLICATED
		kinds.quantize = Kind.REPLICATED
	if list not in kinds or not (holder is TandemInput or holder.owner):
		return null
	var catalogue := new()
	catalogue._holder = holder
	catalogue.kind = kinds[list]
	catalogue.numbers_only = list == "quantize"
	return catalogue


## The node that names are relative to.
func root() -> Node:
	return _holder if kind == Kind.INPUTS else _holder.get_parent()


## Whether each node under [method root] has entries of its own.
func spans_nodes() -> bool:
	return kind in [Kind.PROPERTIES, Kind.RPCS]


func entries(node: Node) -> Array[Entry]:
	var all: Array[Entry] = []
	match kind:
		Kind.PROPERTIES:
			all = _properties(node)
		Kind.RPCS:
			all = _rpcs(node)
		Kind.INPUTS:
			all = _variables(node, PROPERTY_USAGE_STORAGE)
		Kind.REPLICATED:
			all = _replicated()
	return all.filter(_fits)


## The entries for the parts of a vector or a colour.
func parts(whole: Entry) -> Array[Entry]:
	var all: Array[Entry] = []
	if kind == Kind.PROPERTIES:
		for part: String in NUMBERS.get(whole.type, ""):
			var entry := Entry.new()
			entry.listed = "%s:%s" % [whole.listed, part]
			entry.label = part
			entry.type = TYPE_INT if type_string(whole.type).ends_with("i") else TYPE_FLOAT
			all.append(entry)
	return all


## Returns null if [param listed] names nothing that this list may hold.
func find(listed: String) -> Entry:
	return _find(listed, entries(_node_of(listed)))


## Why there is nothing to pick.
func explain_emptiness() -> String:
	var what := "number, vector or colour" if numbers_only else "variable"
	match kind:
		Kind.RPCS:
			return "This node's script has no @rpc method."
		Kind.INPUTS:
			return "This node's script exports no %s." % what
		Kind.REPLICATED:
			return "First add a %s to Properties." % what
	return "This node has no property that can be sent."


func _fits(entry: Entry) -> bool:
	return not numbers_only or entry.type in NUMBERS or entry.type == TYPE_NIL


func _node_of(listed: String) -> Node:
	var child := root().get_node_or_null(listed.get_slice(":", 0)) if ":" in listed else null
	return child if child else root()


func _find(listed: String, among: Array[Entry]) -> Entry:
	listed = listed.strip_edges().trim_prefix(".").trim_prefix(":")
	for entry in among:
		if entry.listed == listed:
			return entry
	for entry in among:
		if listed.begins_with(entry.listed + ":"):
			entry.type = TYPE_FLOAT if entry.type in NUMBERS else TYPE_NIL
			return entry
	return null


func _entry(node: Node, property: Dictionary, group: String) -> Entry:
	var entry := Entry.new()
	entry.label = property.name
	entry.listed = entry.label
	if node != root():
		entry.listed = "%s:%s" % [root().get_path_to(node), entry.label]
	entry.type = property.type
	entry.group = group
	if property.get("hint") == PROPERTY_HINT_RANGE:
		entry.range_hint = property.hint_string
	return entry


## In the editor a node has only the variables that its script exports, so this asks the script.
func _variables(node: Node, usage := PROPERTY_USAGE_NONE) -> Array[Entry]:
	var all: Array[Entry] = []
	var script := node.get_script() as Script
	var wanted := usage | PROPERTY_USAGE_SCRIPT_VARIABLE
	if script:
		for property in script.get_script_property_list():
			if property.usage & wanted == wanted and property.type not in UNSENDABLE:
				all.append(_entry(node, property, script.resource_path.get_file()))
	return all


## The script's variables come first, and the most general class last, as in the inspector.
func _properties(node: Node) -> Array[Entry]:
	var groups: Array[Array] = []
	var group := ""
	var hidden := (
		PROPERTY_USAGE_GROUP
		| PROPERTY_USAGE_SUBGROUP
		| PROPERTY_USAGE_INTERNAL
		| PROPERTY_USAGE_SCRIPT_VARIABLE
	)
	for property in node.get_property_list():
		if property.usage & PROPERTY_USAGE_CATEGORY:
			group = property.name
			groups.push_front([])
		elif not (property.usage & hidden or property.type in UNSENDABLE):
			if groups and property.name not in LEFT_OUT and not property.name.begins_with("_"):
				groups[0].append(_entry(node, property, group))
	var all := _variables(node)
	for members in groups:
		all.append_array(members)
	return all


func _rpcs(node: Node) -> Array[Entry]:
	var all: Array[Entry] = []
	if node == root():
		all.append(_entry(node, {name = "*", type = METHOD}, ""))
		all[0].label = "* (all, on every node)"
	var script := node.get_script() as Script
	if script and script.get_rpc_config() is Dictionary:
		for method: String in script.get_rpc_config():
			all.append(_entry(node, {name = method, type = METHOD}, ""))
	return all


func _replicated() -> Array[Entry]:
	var all: Array[Entry] = []
	var replica := _holder as TandemReplica
	for listed in replica.properties + replica.owner_only_properties + replica.announced_properties:
		var entry := _find(listed, _properties(_node_of(listed)))
		if entry:
			entry.listed = listed
			entry.label = listed
			entry.group = ""
			all.append(entry)
	return all

@tool
extends ConfirmationDialog
## The dialog in which names are ticked: nodes on the left, and what one offers on the right.
## It frees itself when it closes.

## With the names that it was given and still has, and then the new ones.
signal picked(names: PackedStringArray)

const Catalogue := preload("catalogue.gd")
const Style := preload("../style.gd")

var _catalogue: Catalogue
var _names: PackedStringArray
var _nodes := Tree.new()
var _entries := Tree.new()
var _search := Style.search_field("Filter")


static func icon_of(entry: Catalogue.Entry) -> Texture2D:
	if entry.type == Catalogue.METHOD:
		return Style.icon(&"MemberMethod")
	return Style.type_icon(entry.type)


func _init(catalogue: Catalogue, names: PackedStringArray) -> void:
	_catalogue = catalogue
	_names = names
	var column := VBoxContainer.new()
	var split := HSplitContainer.new()
	split.size_flags_vertical = Control.SIZE_EXPAND_FILL
	add_child(column)
	column.add_child(_search)
	column.add_child(split)
	for tree: Tree in [_nodes, _entries]:
		tree.size_flags_horizontal = Control.SIZE_EXPAND_FILL
		tree.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
		tree.theme_type_variation = &"TreeSecondary"
		split.add_child(tree)
	_entries.hide_root = true
	_entries.size_flags_stretch_ratio = 1.4
	_nodes.visible = catalogue.spans_nodes()
	if catalogue.kind == Catalogue.Kind.PROPERTIES:
		_search.placeholder_text = "Filter, or type a path such as stats:mana"
	_add_node(catalogue.root(), null)
	_nodes.get_root().select(0)
	_show_entries()

	_nodes.item_selected.connect(_show_entries)
	_search.text_changed.connect(_show_entries.unbind(1))
	_entries.item_edited.connect(_on_ticked)
	confirmed.connect(func() -> void: picked.emit(_names))
	confirmed.connect(queue_free)
	canceled.connect(queue_free)


func open() -> void:
	popup_centered_clamped(
		Vector2i(Style.scaled(600 if _nodes.visible else 360), Style.scaled(420))
	)
	_search.grab_focus()


func _add_node(node: Node, parent: TreeItem) -> void:
	var item := _nodes.create_item(parent)
	item.set_text(0, node.name)
	item.set_icon(0, Style.node_icon(node))
	item.set_metadata(0, node)
	item.collapsed = parent != null and not node.scene_file_path.is_empty()
	if _catalogue.spans_nodes():
		for child in node.get_children():
			if child.owner and not (child is TandemReplica or child is TandemPredictor):
				_add_node(child, item)


func _show_entries() -> void:
	_entries.clear()
	var root := _entries.create_item()
	var node: Node = _nodes.get_selected().get_metadata(0)
	var text := _search.text.strip_edges()
	var groups: Dictionary[String, TreeItem] = {"": root}
	for entry in _catalogue.entries(node):
		if text and not entry.label.containsn(text):
			continue
		if entry.group not in groups:
			groups[entry.group] = _add_caption(entry.group)
		var item := _add_entry(entry, groups[entry.group])
		item.collapsed = true
		for part in _catalogue.parts(entry):
			if _add_entry(part, item).is_checked(0):
				item.collapsed = false
	if root.get_child_count() > 0:
		return
	if text and _catalogue.kind == Catalogue.Kind.PROPERTIES:
		# A dictionary's key, or a property that only the running game has.
		var typed := Catalogue.Entry.new()
		var path := _catalogue.root().get_path_to(node)
		typed.listed = text if node == _catalogue.root() else "%s:%s" % [path, text]
		typed.label = typed.listed
		_add_entry(typed, _add_caption("As typed"))
	else:
		_add_caption("Nothing matches." if text else _catalogue.explain_emptiness())


func _add_caption(text: String) -> TreeItem:
	var item := _entries.create_item(_entries.get_root())
	item.set_text(0, text)
	item.set_selectable(0, false)
	item.set_custom_color(0, Color(Style.color(&"font_color"), 0.6))
	return item


func _add_entry(entry: Catalogue.Entry, parent: TreeItem) -> TreeItem:
	var item := _entries.create_item(parent)
	item.set_cell_mode(0, TreeItem.CELL_MODE_CHECK)
	item.set_editable(0, true)
	item.set_checked(0, entry.listed in _names)
	item.set_text(0, entry.label)
	item.set_icon(0, icon_of(entry))
	item.set_tooltip_text(0, entry.listed)
	item.set_metadata(0, entry.listed)
	return item


func _on_ticked() -> void:
	var item := _entries.get_edited()
	var listed: String = item.get_metadata(0)
	_names.erase(listed)
	if item.is_checked(0):
		_names.append(listed)

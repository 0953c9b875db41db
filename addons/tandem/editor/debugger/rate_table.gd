@tool
extends Tree
## Names with their bytes a second and their share of the whole. A row may open into its parts.

enum Column { NAME, RATE, SHARE }

const Style := preload("../style.gd")

## The names of the rows that were opened, which stay so while the order changes.
var _opened: Dictionary[String, bool] = {}


static func format_rate(rate: float) -> String:
	return "%.0f B/s" % rate if rate < 1000.0 else "%.1f kB/s" % (rate / 1000.0)


func _init(title: String) -> void:
	name = title
	size_flags_horizontal = SIZE_EXPAND_FILL
	theme_type_variation = &"TreeSecondary"
	hide_root = true
	select_mode = SELECT_ROW
	scroll_horizontal_enabled = false
	columns = Column.size()
	column_titles_visible = true
	set_column_title(Column.NAME, title)
	set_column_title(Column.RATE, "Rate")
	set_column_title(Column.SHARE, "Share")
	set_column_title_alignment(Column.NAME, HORIZONTAL_ALIGNMENT_LEFT)
	for column: int in [Column.RATE, Column.SHARE]:
		set_column_title_alignment(column, HORIZONTAL_ALIGNMENT_RIGHT)
		set_column_expand(column, false)
		set_column_custom_minimum_width(column, Style.scaled(80))
	create_item()
	item_collapsed.connect(_on_collapsed)


## Each row is a name, a rate, and rows of its own.
func show_rows(rows: Array, total: float) -> void:
	_fill(get_root(), rows, total)


## Items are used again, so that the view does not jump.
func _fill(parent: TreeItem, rows: Array, total: float) -> void:
	while parent.get_child_count() > rows.size():
		parent.get_child(-1).free()
	for index in rows.size():
		var row: Array = rows[index]
		var item := parent.get_child(index) if index < parent.get_child_count() else _add(parent)
		var share: float = row[1] / total
		item.set_text(Column.NAME, row[0])
		item.set_text(Column.RATE, format_rate(row[1]))
		item.set_text(Column.SHARE, "%.0f%%" % (100.0 * share))
		item.set_metadata(Column.SHARE, share)
		item.collapsed = row[0] not in _opened
		_fill(item, row[2], total)


func _add(parent: TreeItem) -> TreeItem:
	var item := parent.create_child()
	item.set_cell_mode(Column.SHARE, TreeItem.CELL_MODE_CUSTOM)
	item.set_custom_draw_callback(Column.SHARE, _draw_share)
	for column: int in [Column.RATE, Column.SHARE]:
		item.set_text_alignment(column, HORIZONTAL_ALIGNMENT_RIGHT)
	return item


func _draw_share(item: TreeItem, cell: Rect2) -> void:
	var bar := cell.grow(-Style.scaled(3))
	bar.size.x *= minf(item.get_metadata(Column.SHARE), 1.0)
	draw_rect(bar, Color(Style.color(&"accent_color"), 0.35))


func _on_collapsed(item: TreeItem) -> void:
	if item.collapsed:
		_opened.erase(item.get_text(Column.NAME))
	else:
		_opened[item.get_text(Column.NAME)] = true

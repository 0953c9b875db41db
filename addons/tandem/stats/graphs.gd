@tool
extends VBoxContainer
## The graphs of ping, loss, traffic and corrections, for [TandemStats] and the editor's debugger.

const Graph := preload("graph.gd")

var _ping := Graph.new("Ping", "%.0f ms", Color.LIGHT_GREEN, 100.0)
var _loss := Graph.new("Loss", "%.1f%%", Color.INDIAN_RED, 10.0)
var _download := Graph.new("Down", "%.1f kB/s", Color.DEEP_SKY_BLUE, 10.0)
var _upload := Graph.new("Up", "%.1f kB/s", Color.MEDIUM_PURPLE, 10.0)
var _corrections := Graph.new("Corrections", "%.0f", Color.ORANGE, 3.0)


func _init(zoom := 1.0) -> void:
	mouse_filter = MOUSE_FILTER_IGNORE
	for graph: Graph in [_ping, _loss, _download, _upload, _corrections]:
		graph.custom_minimum_size *= zoom
		graph.font_size = roundi(Graph.FONT_SIZE * zoom)
		graph.size_flags_vertical = SIZE_EXPAND_FILL
		add_child(graph)


## [param stats] is from [method TandemSession.get_stats].
func push(stats: Dictionary, corrections: int) -> void:
	_ping.push(stats.rtt_ms)
	_loss.push(stats.loss * 100.0)
	_download.push(stats.download_rate / 1000.0)
	_upload.push(stats.upload_rate / 1000.0)
	_corrections.push(corrections)


func clear() -> void:
	for graph: Graph in get_children():
		graph.values.clear()
		graph.queue_redraw()

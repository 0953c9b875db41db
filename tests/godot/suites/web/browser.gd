extends RefCounted
## Works the tab that tests/tools/web/engine.py runs a game in.

var _test: TestCase
var _folder: String
var _commands := 0


## [param folder] is the one that the game shares.
func _init(test: TestCase, folder: String):
	_test = test
	_folder = folder


## Calls a method of Chromium's DevTools protocol.
func ask(method: String, parameters := {}) -> Dictionary:
	_commands += 1
	var path := _folder.path_join("%04d" % _commands)
	var file := FileAccess.open(path, FileAccess.WRITE)
	file.store_string(JSON.stringify([method, parameters]))
	file.close()
	DirAccess.rename_absolute(path, path + ".command")
	await _test.until(func(): return FileAccess.file_exists(path + ".answer"), 240.0, method)
	return JSON.parse_string(FileAccess.get_file_as_string(path + ".answer"))


func evaluate(javascript: String) -> Variant:
	var order := {expression = javascript, awaitPromise = true}
	return (await ask("Runtime.evaluate", order)).result.get("value")


## Puts a new tab in front of the game's.
func hide():
	await ask("Target.createTarget", {url = "about:blank"})
	await evaluate(
		"document.hidden || new Promise(done => document.addEventListener('visibilitychange', done))"
	)


func show():
	await ask("Page.bringToFront")


## [param code] names the key's place, such as "KeyW".
func hold(key: String, code: String, is_down := true):
	var type := "keyDown" if is_down else "keyUp"
	await ask("Input.dispatchKeyEvent", {type = type, key = key, code = code})


func press(key: String, code := key):
	await hold(key, code)
	await hold(key, code, false)


func hold_button(at: Vector2, is_down := true):
	var type := "mousePressed" if is_down else "mouseReleased"
	var click := {type = type, x = at.x, y = at.y, button = "left", clickCount = 1}
	await ask("Input.dispatchMouseEvent", click)


func wait_for_frames(count: int):
	for frame in count:
		await evaluate("new Promise(requestAnimationFrame)")


## Saves what the tab shows in the folder $TANDEM_SCREENSHOTS, if that is set.
func shoot(title: String) -> Image:
	var image := Image.new()
	image.load_png_from_buffer(Marshalls.base64_to_raw((await ask("Page.captureScreenshot")).data))
	if OS.has_environment("TANDEM_SCREENSHOTS"):
		image.save_png(OS.get_environment("TANDEM_SCREENSHOTS").path_join("web_%s.png" % title))
	return image


func output() -> String:
	return FileAccess.get_file_as_string(_folder.path_join("log"))

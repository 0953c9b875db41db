extends TestCase


func run(arguments):
	if arguments is String:
		push_error(arguments)
		await frames(2)
	parent.post("echo", arguments)
	await parent.receive("go on")
	return GDExtensionManager.get_loaded_extensions().size()

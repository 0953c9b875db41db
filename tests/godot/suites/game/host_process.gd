extends NetworkTestCase
## A server that runs until the process is ended.


func run(_arguments):
	host_session(self)
	parent.post("port", port)
	await parent.receive("nothing")

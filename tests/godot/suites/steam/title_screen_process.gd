extends "steam_case.gd"
## A game that is invited before any script has asked for a session.


func run(service_port):
	steam = Imitation.new(service_port)
	install(steam)
	steam.steamInitEx(480)
	await frames(2)
	parent.post("account", steam.account)
	await steam.join_requested
	await frames(5)
	var invitations := record(make().invite_accepted)
	await until(func(): return not invitations.is_empty())
	return invitations

extends TandemObject
## Gives a client a walker of its own, in zone 0.


func request_avatar() -> void:
	var ai: TandemAIRepository = get_repository()
	ai.set_owner_client(ai.create_object("Walker", 1, 0), get_sender())

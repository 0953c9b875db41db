extends Node
## The manual's sample.


func _ready() -> void:
	var session := TandemMultiplayer.of(self).session
	session.invite_accepted.connect(
		func(address: String) -> void:
			session.leave()
			session.join(address)
	)

extends WorldTestCase
## The two small games of docs/replication.md.

const FIXED_FPS := 60
const Board := preload("board.gd")
const Hero := preload("hero.gd")


func test_a_co_op_hero_is_moved_by_its_owner_and_hurt_by_the_server():
	var owning := await join(TYPICAL)
	var other := await join(TYPICAL)
	var settings := {state_authority = TandemReplica.AUTHORITY_OWNER, properties = ["health"]}
	var hero := world.spawn(replicated(Hero.new(), settings), id_of(owning))
	var own := await arrival(owning, hero)
	var seen := await arrival(other, hero)
	Input.action_press("right")
	await until(func(): return own.position.x > 0)
	Input.action_release("right")
	assert_eq(hero.position.x, 0.0)
	hero.health -= 10
	await agreement(seen, own, ^"position")
	await until(func(): return [own.health, hero.health, seen.health] == [90, 90, 90])


func test_a_board_takes_only_legal_moves_and_a_late_joiner_sees_them():
	var client := await join(TYPICAL)
	var board := world.spawn(replicated(Board.new(), {properties = ["cells", "turn"]}))
	var copy := await arrival(client, board)
	copy.play.rpc_id(1, 0)
	await seconds(1)
	board.play.rpc_id(1, 4)
	await until(func(): return copy.turn == id_of(client))
	for cell in [4, -1, 9, 8, 7]:
		copy.play.rpc_id(1, cell)
	await seconds(1)
	var late := await arrival(await join(TYPICAL), board)
	assert_eq([late.cells, late.turn], [[0, 0, 0, 0, 1, 0, 0, 0, id_of(client)], 1])

extends "room_case.gd"
## wss:// with chains as public authorities issue them, and with each source of trust.

const NEEDS := "openssl"
const OVERRIDE := "network/tls/certificate_bundle_override"
const RSA := ["-newkey", "rsa:2048"]
const CURVE := ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
const AUTHORITY := ["-addext", "keyUsage=critical,keyCertSign"]
const SERVER := ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:localhost"]

var _files := ""


func before_each():
	_files = make_folder()
	_issue("other", "", CURVE + AUTHORITY)
	_issue("root", "", CURVE + AUTHORITY)
	_issue("upper", "root", CURVE + AUTHORITY)
	_issue("lower", "upper", RSA + AUTHORITY)
	_issue("server", "lower", CURVE + SERVER)
	_concatenate("chain", ["server", "lower", "upper"])
	_concatenate("bundle", ["other", "root"])


func test_a_chain_is_served_whole_however_it_was_loaded():
	_issue("rsa", "lower", RSA + SERVER)
	_concatenate("rsa_chain", ["rsa", "lower", "upper"])
	for modern in [true, false]:
		override("network/tls/enable_tls_v1.3", modern)
		for case in [["chain", "server"], ["rsa_chain", "rsa"]]:
			for chain in [load(_path(case[0])), _from_text(case[0])]:
				var url := _serve(chain, case[1])
				await enter({websocket_trusted_certificate = load(_path("root"))}, "", url)


func test_a_stock_client_is_shown_the_chain_too():
	var stock := WebSocketMultiplayerPeer.new()
	stock.create_client(_serve(), TLSOptions.client(load(_path("root"))))
	var branch := add_branch("Stock", SceneMultiplayer.new())
	branch.multiplayer.multiplayer_peer = stock
	await until(func(): return branch.multiplayer.get_peers())
	assert_has(branch.multiplayer.get_peers(), 1)


func test_a_chain_with_the_wrong_key_is_an_error():
	var host := make({websocket_port = free_port(), websocket_certificate = _from_text("chain")})
	host.websocket_key = load(_files.path_join("other.key"))
	expect_error("The certificate cannot be used")
	assert_eq(host.host(free_port()), ERR_INVALID_PARAMETER)


func test_every_authority_of_a_file_is_trusted_and_no_other():
	var url := _serve()
	await enter({websocket_trusted_certificate = load(_path("bundle"))}, "", url)
	_concatenate("strangers", ["other", "other"])
	await _assert_distrusts({websocket_trusted_certificate = load(_path("strangers"))}, url)


func test_authorities_without_a_file_are_left_to_the_engine():
	var url := _serve()
	var guest := await enter({websocket_trusted_certificate = _from_text("bundle")}, "", url)
	var other := await enter({websocket_trusted_certificate = _from_text("bundle")}, "", url)
	var packets := record(api(other).peer_packet)
	var large := Crypto.new().generate_random_bytes(300_000)
	await until(func(): return id(other) in api(guest).get_peers())
	api(guest).send_bytes(large, id(other))
	api(guest).multiplayer_peer.flush()
	# Long enough for the keep-alive thread to take the connections over.
	OS.delay_msec(1500)
	await until(func(): return packets)
	assert_true(packets == [[id(guest), large]])

	allow_error("TLS handshake error")
	allow_error("mbedtls error")
	_concatenate("strangers", ["other", "other"])
	await _assert_distrusts({websocket_trusted_certificate = _from_text("strangers")}, url)
	var by_number := url.replace("localhost", LOOPBACK)
	await _assert_distrusts({websocket_trusted_certificate = _from_text("bundle")}, by_number)


func test_the_projects_override_replaces_the_systems_authorities():
	var url := _serve()
	await _assert_distrusts({}, url)
	override(OVERRIDE, _path("bundle"))
	await enter({}, "", url)
	await _assert_distrusts({}, url.replace("localhost", LOOPBACK))
	await _assert_distrusts({websocket_trusted_certificate = load(_path("other"))}, url)
	ProjectSettings.set_setting(OVERRIDE, _path("missing"))
	expect_error("certificate_bundle_override cannot be read")
	assert_eq(make().join(url), ERR_INVALID_PARAMETER)


func _assert_distrusts(properties: Dictionary, url: String):
	var guest := await knock(properties, "", url)
	await assert_rejected(guest, TandemSession.REJECT_REFUSED, "certificate")


func _serve(chain: X509Certificate = load(_path("chain")), key := "server") -> String:
	var properties := {websocket_port = free_port(), allow_stock_clients = true}
	properties.websocket_certificate = chain
	properties.websocket_key = load(_files.path_join(key + ".key"))
	return "wss://localhost:%d" % open(properties).websocket_port


func _path(subject: String) -> String:
	return _files.path_join(subject + ".crt")


func _from_text(subject: String) -> X509Certificate:
	var certificate := X509Certificate.new()
	certificate.load_from_string(FileAccess.get_file_as_string(_path(subject)))
	return certificate


func _issue(subject: String, issuer: String, options: Array):
	var arguments := ["req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=" + subject] + options
	arguments += ["-out", _path(subject), "-keyout", _files.path_join(subject + ".key")]
	if issuer:
		arguments += ["-CA", _path(issuer), "-CAkey", _files.path_join(issuer + ".key")]
	var output := []
	assert_eq(OS.execute("openssl", arguments, output, true), 0, str(output))


func _concatenate(subject: String, parts: Array):
	var file := FileAccess.open(_path(subject), FileAccess.WRITE)
	for part in parts:
		file.store_string(FileAccess.get_file_as_string(_path(part)))

use std::fs;

use proptest::prelude::*;
use tandem_casts::{Engine, Survey, rewrite, survey};

const CAST: (&str, &str) = ("auth.gd", "var api := multiplayer as SceneMultiplayer\n");
const USE: (&str, &str) = ("menu.gd", "func _ready():\n\tmultiplayer.session.host()\n");

struct Godot;

impl Engine for Godot {
    fn is_tandem_class(&self, name: &str) -> bool {
        ["TandemMultiplayer", "TandemPeer", "TandemReplica"].contains(&name)
    }

    fn is_tandem_member(&self, name: &str) -> bool {
        ["session", "get_session", "world", "network_peer"].contains(&name)
    }

    fn resolve_uid(&self, uid: &str) -> Option<String> {
        (uid == "uid://lobby").then(|| "res://addons/tandem/lobby/lobby.tscn".into())
    }

    fn decompress(&self, block: &[u8], _size: usize, _mode: u32) -> Vec<u8> {
        block.to_vec()
    }
}

fn survey_of(files: &[(&str, impl AsRef<[u8]>)]) -> Survey {
    let root = tempfile::tempdir().unwrap();
    for (path, contents) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    survey(root.path(), &Godot)
}

/// The places of the casts in a project that uses Tandem.
fn places(files: &[(&str, &str)]) -> Vec<String> {
    match survey_of(&[files, &[USE]].concat()) {
        Survey::Replaced(casts) => casts
            .iter()
            .filter(|it| !it.is_own)
            .map(|it| format!("{}:{}", it.path, it.line))
            .collect(),
        Survey::Stock => panic!("the project uses Tandem"),
    }
}

/// `CAST` stands for a `SceneMultiplayer` that counts and is rewritten, `OWN` for one that is only
/// rewritten, and `KEPT` for one that is neither.
#[track_caller]
fn check(path: &str, marked: &str) {
    let with = |name| {
        marked.replace("KEPT", "SceneMultiplayer").replace("CAST", name).replace("OWN", name)
    };
    let source = with("SceneMultiplayer");
    let lines = marked.lines().zip(1..).filter(|(line, _)| line.contains("CAST"));
    let expected: Vec<_> = lines.map(|(_, number)| format!("res://{path}:{number}")).collect();
    assert_eq!(places(&[(path, &source)]), expected);
    if path.ends_with(".cs") {
        assert_eq!(rewrite(path, &source), source);
    } else {
        assert_eq!(rewrite(path, &source), with("TandemMultiplayer"));
        assert_eq!(places(&[(path, &rewrite(path, &source))]), [""; 0]);
    }
}

#[test]
fn every_way_to_take_the_default_api_for_the_stock_one_counts() {
    check(
        "a.gd",
        r#"extends Node
@onready var first := multiplayer as CAST
@onready var second: CAST = get_tree().get_multiplayer()
var from_outside: CAST
var later: CAST = null
var all: Array[CAST] = [multiplayer]
signal made(api: CAST)

func _ready():
	later = multiplayer
	(multiplayer as CAST).auth_callback = check
	var copy: CAST = later
	var fresh := MultiplayerAPI.create_default_interface() as CAST
	if multiplayer is CAST and $Child.multiplayer is not CAST:
		configure(self.multiplayer)
	if is_instance_of(multiplayer, CAST) or multiplayer.is_class(&"CAST"):
		pass
	assert(multiplayer.get_class() == 'CAST')
	var broken = multiplayer \
		as CAST
	var wrapped = (
		multiplayer
		as CAST
	)
	var chosen = multiplayer if first else OWN.new() as CAST
	for each: CAST in all:
		pass

func configure(api: CAST) -> void:
	pass

func narrow(api: MultiplayerAPI) -> CAST:
	return api as CAST
"#,
    );
}

#[test]
fn an_api_that_the_script_made_does_not_count() {
    check(
        "a.gd",
        r#"extends KEPT
var typed: OWN = OWN.new()
var loose: MultiplayerAPI = OWN.new()
var later: OWN

func _ready():
	later = make()
	var api: OWN = self.typed
	var narrowed := loose as OWN
	configure(api, 1)
	get_tree().set_multiplayer(api, $Branch/Server.get_path())
	get_tree().set_multiplayer(OWN.new(), ^"/root/Other")
	if $Branch/Server.multiplayer is OWN:
		(get_tree().get_multiplayer("/root/Other") as OWN).server_relay = false
	var path := branch.get_path()
	get_tree().set_multiplayer(make(), path)
	print(branch.multiplayer as OWN, $Other.multiplayer as OWN)
	print($Another.multiplayer as CAST)
	var default := multiplayer as CAST
	later = null

func make() -> OWN:
	return OWN.new()

func configure(
	api: OWN, number: int
) -> void:
	var copy: OWN = api

func other():
	var api: CAST = multiplayer
"#,
    );
    check("a.gd", "var apis: Array[OWN] = [OWN.new()]\n");
}

#[test]
fn a_node_that_gives_itself_a_stock_api_may_cast_it_unless_it_does_so_only_sometimes() {
    let cast = |mark| format!("func _ready():\n\tvar api := multiplayer as {mark}\n");
    let set = "get_tree().set_multiplayer(OWN.new(), self.get_path())\n";
    check("a.gd", &format!("func _enter_tree():\n\t{set}{}", cast("OWN")));
    check("a.gd", &format!("func _enter_tree():\n\tif split:\n\t\t{set}{}", cast("CAST")));
    check("a.gd", &format!("func _enter_tree():\n\tif split: {set}{}", cast("CAST")));
}

#[test]
fn a_variable_that_holds_both_kinds_counts() {
    check(
        "a.gd",
        "var api: CAST = OWN.new()\nfunc share():\n\tapi = multiplayer\n\tprint(KEPT.RPC_MODE_ANY_PEER)\n",
    );
}

#[test]
fn comments_and_strings_do_not_count_and_line_ends_are_kept() {
    check(
        "a.gd",
        "\u{feff}# multiplayer as KEPT\r\nvar a = \"it's \\\" multiplayer as KEPT\"\r\n\
         var b = \"\"\"\r\n\"multiplayer as KEPT\r\n\"\"\"\r\nvar é = '#' + str(multiplayer as CAST) # as KEPT\r\n\
         var c = MyKEPT.new() as MyKEPT\r\n",
    );
}

#[test]
fn built_in_scripts_count_by_the_line_of_their_scene() {
    check(
        "a.tscn",
        r##"[gd_scene format=3]

[sub_resource type="GDScript" id="1"]
script/source = "extends Node
var text = \"# \\\" multiplayer as KEPT\"
var api = [\"#\", multiplayer as CAST, multiplayer.is_class(\"CAST\")]
"

[node name="Label" type="Label"]
text = "multiplayer as KEPT"
"##,
    );
}

#[test]
fn casts_in_c_sharp_count_and_are_left_to_the_user() {
    check(
        "Net.cs",
        r#"// Multiplayer as KEPT
/* (KEPT)Multiplayer */
KEPT own = new KEPT(); var path = @"C:\"; var type = typeof(KEPT);
var a = Multiplayer as CAST;
var b = (Godot.CAST)Multiplayer;
if (Multiplayer is CAST api) api.Connect(KEPT.SignalName.PeerPacket, c);
"#,
    );
}

#[test]
fn other_addons_count_and_what_the_editor_ignores_does_not() {
    let folders = ["addons/other", "addons/tandem", ".godot", "ignored", "nested"];
    let paths = folders.map(|folder| format!("{folder}/a.gd"));
    let mut files: Vec<_> = paths.iter().map(|path| (path.as_str(), CAST.1)).collect();
    files.extend([("ignored/.gdignore", ""), ("nested/project.godot", "")]);
    assert_eq!(places(&files), ["res://addons/other/a.gd:1"]);
}

#[test]
fn a_project_that_never_names_the_type_gets_tandems_api() {
    assert_eq!(survey_of(&[("a.gd", "# SceneMultiplayer\n")]), Survey::Replaced(vec![]));
}

#[test]
fn each_way_to_use_tandem_is_noticed() {
    let holder = ("net.gd", "@onready var shared = multiplayer\n");
    for file in [
        ("a.gd", "var peer := TandemPeer.new()"),
        ("a.gd", "var peer = ClassDB.instantiate(&'TandemPeer')"),
        ("a.gd", "func f():\n\tget_tree().get_multiplayer().world.spawn(a)"),
        ("a.gd", "func f():\n\t$Node.multiplayer.get_session().host()"),
        ("a.gd", "func f():\n\tmultiplayer.network_peer = peer"),
        ("a.gd", "func f():\n\tmultiplayer.get(\"session\").host()"),
        ("a.gd", "func f():\n\tmultiplayer['session'].host()"),
        ("a.gd", "func f():\n\t(multiplayer as Object).session.host()"),
        ("a.gd", "func f():\n\tvar net = multiplayer\n\tnet.session.host()"),
        ("a.gd", "func f(net: MultiplayerAPI):\n\tnet.session.host()"),
        ("a.gd", "func f(net):\n\tnet.session.host()\nfunc g():\n\tf(multiplayer)"),
        ("a.gd", "func f():\n\tNet.shared.session.host()"),
        ("a.gd", "const Lobby = preload(\"../addons/tandem/lobby/lobby.tscn\")"),
        ("a.gd", "const Lobby = preload(\"uid://lobby\")"),
        ("A.cs", "var session = Multiplayer.Get(\"session\");"),
        ("a.tscn", "[node name=\"R\" type=\"TandemReplica\" parent=\".\"]"),
        (
            "a.tscn",
            "[ext_resource type=\"Script\" path=\"res://addons/tandem/stats/tandem_stats.gd\"]",
        ),
        ("a.tscn", "script/source = \"func f():\n\tmultiplayer.session.host()\n\""),
        ("a.scn", "RSRC\0\x0e\0\0\0TandemReplica\0"),
        ("project.godot", "[autoload]\nLobby=\"*uid://lobby\"\n"),
    ] {
        assert_ne!(survey_of(&[CAST, holder, file]), Survey::Stock, "{file:?}");
    }
}

#[test]
fn what_only_looks_like_tandem_is_no_use_of_it() {
    for file in [
        ("a.gd", "# multiplayer.session\nvar text = \"multiplayer.session and a TandemPeer\""),
        ("a.gd", "class_name TandemBicycle\nfunc f():\n\tNakama.session = game.world"),
        ("a.gd", "var api := WebApi.new()\nfunc f():\n\tapi.session.refresh()"),
        ("a.gd", "var has = ClassDB.class_exists(\"TandemPeer\") or \"session\" in multiplayer"),
        ("a.gd", "var has = multiplayer.get_class() == \"TandemMultiplayer\""),
        ("a.gd", "var has = is_extension_loaded(\"res://addons/tandem/tandem.gdextension\")"),
        ("a.tscn", "[node name=\"TandemReplica\" type=\"Node\"]"),
        ("project.godot", "config/name=\"TandemPeer\"\n[tandem]\nmax_players=4\n"),
        ("addons/tandem/lobby.gd", USE.1),
    ] {
        assert_eq!(survey_of(&[CAST, file]), Survey::Stock, "{file:?}");
    }
}

proptest! {
    #[test]
    fn no_file_causes_a_panic(
        parts in prop::collection::vec(prop::sample::select(vec![
            "SceneMultiplayer", "multiplayer", "set_multiplayer", "is_class", "get_class", "session",
            "func ", "var ", "for ", "return ", " as ", " is ", "else ", "a", "new", "é", ".", ",",
            ":", "=", "==", "->", "(", ")", "[", "]", "\"", "'", "\\", "&", "@", "#", "/", "*", "$",
            "\n", "\t", "\0", "RSCC", "extends", "script/source = \"",
        ]), 0..60),
        name in prop::sample::select(vec!["a.gd", "a.cs", "a.tscn", "a.scn", "project.godot"]),
    ) {
        let text = parts.concat();
        survey_of(&[CAST, (name, &text)]);
        let restore = |text: &str| text.replace("TandemMultiplayer", "SceneMultiplayer");
        prop_assert_eq!(restore(&rewrite(name, &text)), text);
    }
}

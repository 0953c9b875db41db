//! Steps of `SceneMultiplayer` that it takes only on a node's signal, and has no method for.

use godot::classes::MultiplayerSynchronizer;
use godot::prelude::*;

/// Has the engine count a spawner's node as ready. One that returns to the tree is ready already, and
/// the engine would wait for the signal in vain.
pub fn finish_spawn(node: &Gd<Node>) {
    run_handler(node, "ready", "SceneReplicationInterface");
}

/// Has the engine send the node's path again the next time that it names the node.
pub fn forget_path(node: &Gd<Node>) {
    run_handler(node, "tree_exited", "SceneCacheInterface");
}

/// Has the engine name the synchronizer anew, by the path that it has now.
pub fn restart_synchronizer(synchronizer: &mut Gd<MultiplayerSynchronizer>) {
    let root = synchronizer.get_root_path();
    synchronizer.set_root_path(&NodePath::default());
    forget_path(&synchronizer.clone().upcast());
    synchronizer.set_root_path(&root);
}

/// Runs now the one-shot handler that an object of `class` has for the signal.
fn run_handler(node: &Gd<Node>, signal: &str, class: &str) {
    let connections = node.get_signal_connection_list(signal);
    let mut handlers =
        connections.iter_shared().filter_map(|it| it.get("callable")?.try_to::<Callable>().ok());
    if let Some(handler) = handlers.find(|it| it.object().is_some_and(|it| it.get_class() == class))
    {
        node.clone().call("disconnect", vslice![signal, handler]);
        handler.call(&[]);
    }
}

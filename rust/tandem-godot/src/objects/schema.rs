//! `TandemSchema`.

use std::sync::Arc;

use godot::classes::{FileAccess, GDScript, ResourceFormatLoader, ResourceLoader};
use godot::global::Error;
use godot::prelude::*;
use tandem_objects::schema::{Field, Schema};

use super::{Failure, Outcome, attempt, values};

const MAX_INCLUDE_DEPTH: usize = 32;

/// The distributed classes of a game, read from [code].dc[/code] files.
///
/// A [code].dc[/code] file in the project loads as a schema. A repository takes a copy of its
/// schema when it starts.
#[derive(GodotClass)]
#[class(init, tool, base = Resource)]
pub struct TandemSchema {
    /// The names and the bytes of what was parsed, in turn, so that a schema can be saved and duplicated.
    #[var(get = get_sources, set = set_sources, usage_flags = [STORAGE])]
    _sources: PhantomVar<VarArray>,
    sources: Vec<(GString, PackedByteArray)>,
    schema: Arc<Schema>,
    error: GString,
}

#[godot_api]
impl TandemSchema {
    /// Adds the declarations in [param source]. After a mistake it returns
    /// [constant ERR_PARSE_ERROR] and the schema is as it was; see [method get_error].
    #[func]
    fn parse(&mut self, source: GString) -> Error {
        self.all_or_nothing(|this| this.add("<source>".into(), source.to_utf8_buffer()))
    }

    /// Like [method parse], for a file and for those that it names in lines such as
    /// [code]// include "base.dc"[/code]. A file that is already loaded is skipped.
    #[func]
    fn parse_file(&mut self, path: GString) -> Error {
        self.all_or_nothing(|this| this.add_file(path.simplify_path(), 0))
    }

    /// Why the last call failed, as [code]file:line:column: cause[/code] for a mistake in a schema.
    /// Empty if it worked.
    #[func]
    fn get_error(&self) -> GString {
        self.error.clone()
    }

    /// The number that Panda3D computes for the same schema, unsigned.
    #[func]
    fn get_hash(&self) -> i64 {
        self.schema.hash().into()
    }

    /// The dclasses in the order of declaration, without the structs.
    #[func]
    fn get_dclass_names(&self) -> PackedStringArray {
        self.schema.dclasses().map(|class| GString::from(&class.name)).collect()
    }

    /// The fields of [param dclass], the inherited ones too, in the order of declaration.
    #[func]
    fn get_field_names(&mut self, dclass: GString) -> PackedStringArray {
        self.query("TandemSchema.get_field_names", |schema| {
            Ok(schema
                .dclass_named(&dclass.to_string())?
                .fields()
                .iter()
                .map(|field| GString::from(&field.name))
                .collect())
        })
    }

    /// The arguments in Panda3D's layout. If one does not fit, it logs an error and returns nothing.
    #[func]
    fn pack_field(&mut self, dclass: GString, field: GString, args: AnyArray) -> PackedByteArray {
        self.query("TandemSchema.pack_field", |schema| {
            Ok(values::pack(find(schema, &dclass, &field)?, &args)?.into())
        })
    }

    /// The arguments in [param bytes]. If those do not fit the field, it logs an error and returns nothing.
    #[func]
    fn unpack_field(
        &mut self,
        dclass: GString,
        field: GString,
        bytes: PackedByteArray,
    ) -> VarArray {
        self.query("TandemSchema.unpack_field", |schema| {
            Ok(values::to_array(&find(schema, &dclass, &field)?.unpack(bytes.as_slice())?))
        })
    }

    #[func(rename = _get_sources)]
    fn get_sources(&self) -> VarArray {
        self.sources
            .iter()
            .flat_map(|(name, bytes)| [name.to_variant(), bytes.to_variant()])
            .collect()
    }

    #[func(rename = _set_sources)]
    fn set_sources(&mut self, sources: VarArray) {
        (self.sources, self.schema) = Default::default();
        let items: Vec<Variant> = sources.iter_shared().collect();
        let _ = attempt("TandemSchema", || {
            items
                .as_chunks()
                .0
                .iter()
                .try_for_each(|[name, bytes]| self.add(name.try_to()?, bytes.try_to()?))
        });
    }
}

impl TandemSchema {
    /// What a repository needs of its `schema` property.
    pub(super) fn required(schema: Option<&Gd<Self>>) -> Outcome<Arc<Schema>> {
        let _lock = crate::engine::guard::lock_unbound();
        let schema = schema.map(|schema| schema.bind().schema.clone());
        let missing = || {
            Failure(
                Error::ERR_UNCONFIGURED,
                "set schema to a TandemSchema that has a dclass".into(),
            )
        };
        schema.filter(|schema| schema.dclasses().next().is_some()).ok_or_else(missing)
    }

    fn all_or_nothing(&mut self, change: impl FnOnce(&mut Self) -> Outcome) -> Error {
        let (schema, count) = (self.schema.clone(), self.sources.len());
        let Failure(code, cause) = change(self).err().unwrap_or(Failure(Error::OK, String::new()));
        self.error = values::text(&cause);
        if code != Error::OK {
            self.schema = schema;
            self.sources.truncate(count);
        }
        code
    }

    fn add(&mut self, name: GString, bytes: PackedByteArray) -> Outcome {
        let parsed = Arc::make_mut(&mut self.schema).parse(&name.to_string(), bytes.as_slice());
        parsed.map_err(|error| Failure(Error::ERR_PARSE_ERROR, error.to_string()))?;
        self.sources.push((name, bytes));
        Ok(())
    }

    fn add_file(&mut self, path: GString, depth: usize) -> Outcome {
        if self.sources.iter().any(|(name, _)| *name == path) {
            return Ok(());
        }
        if depth == MAX_INCLUDE_DEPTH {
            return Err(Failure(
                Error::ERR_CYCLIC_LINK,
                format!("{path}: the files include each other"),
            ));
        }
        if !FileAccess::file_exists(&path) {
            return Err(Failure(
                Error::ERR_FILE_NOT_FOUND,
                format!("{path}: there is no such file"),
            ));
        }
        let bytes = FileAccess::get_file_as_bytes(&path);
        if FileAccess::get_open_error() != Error::OK {
            return Err(Failure(
                Error::ERR_FILE_CANT_READ,
                format!("{path}: the file cannot be read"),
            ));
        }
        for name in Schema::includes(bytes.as_slice()) {
            let name = values::text(&name);
            let other =
                if name.is_absolute_path() { name } else { path.get_base_dir().path_join(&name) };
            self.add_file(other.simplify_path(), depth + 1)?;
        }
        self.add(path, bytes)
    }

    fn query<T: Default>(&mut self, name: &str, body: impl FnOnce(&Schema) -> Outcome<T>) -> T {
        let outcome = body(&self.schema);
        self.error =
            outcome.as_ref().err().map(|failure| values::text(&failure.1)).unwrap_or_default();
        attempt(name, || outcome).unwrap_or_default()
    }
}

pub(super) fn find<'a>(
    schema: &'a Schema,
    dclass: &GString,
    field: &GString,
) -> Outcome<&'a Arc<Field>> {
    Ok(schema.dclass_named(&dclass.to_string())?.field_named(&field.to_string())?)
}

/// Godot finds the loader of `.dc` files by its class name, but only once the editor has scanned the
/// project. That first scan, and an export that follows it, must know the files too.
pub fn register_loader() {
    const PATH: &str = "res://addons/tandem/objects/schema_loader.gd";
    let mut loaders = ResourceLoader::singleton();
    if loaders.get_recognized_extensions_for_type("TandemSchema").contains("dc")
        || !loaders.exists(PATH)
    {
        return;
    }
    // The engine removes a loader that has a script when it exits.
    if let Ok(mut script) = try_load::<GDScript>(PATH)
        && let Ok(loader) = script.instantiate(&[]).try_to::<Gd<ResourceFormatLoader>>()
    {
        loaders.add_resource_format_loader(&loader);
    }
}

//! Gives an array or a dictionary the element type that a method declares, as the engine does for
//! its own methods. godot-rust refuses any other, and aborts while it words that for a dictionary.

use std::ptr::from_ref;

use godot::meta::inspect::ElementType;
use godot::prelude::*;
use godot::sys;

use super::engine;

#[derive(Clone, Copy)]
pub enum Container {
    /// Of this type; `NIL` for an untyped one.
    Array(VariantType),
    UntypedDictionary,
}

impl Container {
    /// `None` for a parameter that is neither, or whose elements must be objects.
    pub unsafe fn of(parameter: &sys::GDExtensionPropertyInfo) -> Option<Self> {
        let element = (*parameter.hint_string.cast::<GString>()).to_string();
        match parameter.type_ {
            sys::GDEXTENSION_VARIANT_TYPE_DICTIONARY if element.is_empty() => {
                Some(Self::UntypedDictionary)
            }
            sys::GDEXTENSION_VARIANT_TYPE_ARRAY if element.is_empty() => {
                Some(Self::Array(VariantType::NIL))
            }
            sys::GDEXTENSION_VARIANT_TYPE_ARRAY => (1..VariantType::MAX.ord())
                .map(VariantType::from_ord)
                .find(|kind| *kind != VariantType::OBJECT && kind.godot_type_name() == element)
                .map(Self::Array),
            _ => None,
        }
    }

    /// A copy of `value` that fits, or `None` if it fits as it is. The error says what it must hold.
    pub fn adapt(self, value: &Variant) -> Result<Option<Variant>, String> {
        let Self::Array(wanted) = self else {
            let typed = value.try_to::<AnyDictionary>().ok().filter(|given| {
                given.key_element_type().is_typed() || given.value_element_type().is_typed()
            });
            return Ok(
                typed.map(|given| given.iter_shared().collect::<VarDictionary>().to_variant())
            );
        };
        let Ok(given) = value.try_to_relaxed::<AnyArray>() else {
            return Ok(None);
        };
        let fits = match given.element_type() {
            ElementType::Untyped => wanted == VariantType::NIL,
            ElementType::Builtin(kind) => wanted == kind,
            _ => false,
        };
        if fits {
            return Ok(None);
        }
        // SAFETY: it takes any two types.
        let converts = |kind: VariantType| unsafe {
            (engine().variant_can_convert_strict)(kind.ord() as _, wanted.ord() as _) != 0
        };
        if wanted != VariantType::NIL && !given.iter_shared().all(|item| converts(item.get_type()))
        {
            return Err(format!("must hold only values of type {}", wanted.godot_type_name()));
        }
        let parts = [
            given.to_variant(),
            wanted.ord().to_variant(),
            StringName::default().to_variant(),
            Variant::nil(),
        ];
        let (mut copy, mut unused) = (Variant::nil(), sys::default_call_error());
        // SAFETY: these are the arguments of `Array(base, type, class_name, script)`, and a nil
        // Variant owns nothing that is lost by writing over it.
        unsafe {
            (engine().variant_construct)(
                sys::GDEXTENSION_VARIANT_TYPE_ARRAY,
                std::ptr::from_mut(&mut copy).cast(),
                parts.each_ref().map(from_ref).as_ptr().cast(),
                parts.len() as i32,
                &mut unused,
            );
        }
        Ok(Some(copy))
    }
}

// A GDExtension that gives scripts the calling thread's CPU time in nanoseconds, as the Callable
// `Engine.get_meta("thread_nsec")`. The engine has only the wall clock, which also counts the time
// for which another process had the core, and /proc lags behind a running thread.

#include <time.h>

#include "gdextension_interface.h"

#define ENGINE(Type, name) ((GDExtensionInterface##Type)look_up(name))

// Large enough for a Variant of any build.
typedef struct {
	uint64_t words[5];
} Opaque;

static GDExtensionInterfaceGetProcAddress look_up;
static GDExtensionVariantFromTypeConstructorFunc variant_from_int;

static GDExtensionVariantFromTypeConstructorFunc variant_from(GDExtensionVariantType type) {
	return ENGINE(GetVariantFromTypeConstructor, "get_variant_from_type_constructor")(type);
}

static Opaque variant(GDExtensionVariantType type, void *value) {
	Opaque made;
	variant_from(type)(&made, value);
	return made;
}

static Opaque name(const char *text) {
	Opaque made;
	ENGINE(StringNameNewWithLatin1Chars, "string_name_new_with_latin1_chars")(&made, text, 1);
	return made;
}

static void read_clock(void *data, const GDExtensionConstVariantPtr *arguments, GDExtensionInt count,
		GDExtensionVariantPtr result, GDExtensionCallError *error) {
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	int64_t nsec = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
	variant_from_int(result, &nsec);
	error->error = GDEXTENSION_CALL_OK;
}

static void initialize(void *library, GDExtensionInitializationLevel level) {
	if (level != GDEXTENSION_INITIALIZATION_SCENE) {
		return;
	}
	variant_from_int = variant_from(GDEXTENSION_VARIANT_TYPE_INT);
	Opaque callable, result, class = name("Engine"), method = name("set_meta"), key = name("thread_nsec");
	GDExtensionCallableCustomInfo2 info = { .token = library, .call_func = read_clock };
	ENGINE(CallableCustomCreate2, "callable_custom_create2")(&callable, &info);
	GDExtensionObjectPtr singleton = ENGINE(GlobalGetSingleton, "global_get_singleton")(&class);
	Opaque engine = variant(GDEXTENSION_VARIANT_TYPE_OBJECT, &singleton);
	Opaque first = variant(GDEXTENSION_VARIANT_TYPE_STRING_NAME, &key);
	Opaque second = variant(GDEXTENSION_VARIANT_TYPE_CALLABLE, &callable);
	GDExtensionConstVariantPtr arguments[] = { &first, &second };
	GDExtensionCallError error;
	ENGINE(VariantCall, "variant_call")(&engine, &method, arguments, 2, &result, &error);
}

static void deinitialize(void *library, GDExtensionInitializationLevel level) {}

GDExtensionBool clock_init(GDExtensionInterfaceGetProcAddress get_proc_address,
		GDExtensionClassLibraryPtr library, GDExtensionInitialization *extension) {
	look_up = get_proc_address;
	*extension = (GDExtensionInitialization){ GDEXTENSION_INITIALIZATION_SCENE, library, initialize, deinitialize };
	return 1;
}

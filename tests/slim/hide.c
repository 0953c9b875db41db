// Loads the library at $TANDEM_LIBRARY, and hides from it the classes in $HIDDEN_CLASSES.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void *(*Lookup)(const char *name);

static Lookup engine;
// A StringName is one pointer, which is equal for equal text.
static void *hidden[32];

static int is_hidden(void **name) {
	for (void **each = hidden; *each; each++)
		if (*each == *name) return 1;
	return 0;
}

static void *class_tag(void **class) {
	void *(*find)(void **) = engine("classdb_get_class_tag");
	return is_hidden(class) ? NULL : find(class);
}

static void *method_bind(void **class, void **method, int64_t hash) {
	void *(*find)(void **, void **, int64_t) = engine("classdb_get_method_bind");
	return is_hidden(class) ? NULL : find(class, method, hash);
}

static void *look_up(const char *name) {
	if (!strcmp(name, "classdb_get_class_tag")) return class_tag;
	if (!strcmp(name, "classdb_get_method_bind")) return method_bind;
	return engine(name);
}

uint8_t gdext_rust_init(Lookup lookup, void *library, void *initialization) {
	engine = lookup;
	void (*intern)(void **, const char *, uint8_t) = engine("string_name_new_with_latin1_chars");
	void **next = hidden;
	for (char *name = strtok(strdup(getenv("HIDDEN_CLASSES")), " "); name; name = strtok(NULL, " "))
		intern(next++, name, 1);
	uint8_t (*start)(Lookup, void *, void *) = dlsym(dlopen(getenv("TANDEM_LIBRARY"), RTLD_NOW), __func__);
	return start(look_up, library, initialization);
}

/* Between import.c and the reader of each format. */
#pragma once

#include <stdio.h>

#include "client/formats/import.h"

struct episodes;

/* These add one file's or folder's steps to `episodes`. */
dirk_status udacity_read(struct episodes *episodes, const char *log, dirk_error *error);
dirk_status donkeycar_read(struct episodes *episodes, const char *tub, dirk_error *error);
dirk_status log_read(struct episodes *episodes, const char *file, dirk_error *error);

/* These set the format and the spec, and deliver the rollouts themselves. */
dirk_status own_export_read(struct import *import, const char *folder, dirk_error *error);
dirk_status handover_read(struct import *import, const char *format, const char *path, dirk_error *error);
/* The part of handover_read that takes Python's output. */
dirk_status handover_read_stream(struct import *import, FILE *stream, dirk_error *error);

bool udacity_recognises(const char *file);
bool donkeycar_recognises(const char *folder);
bool own_export_recognises(const char *folder);

/* Adds a note, unless it is there already. */
__attribute__((format(printf, 2, 3))) void import_note(struct import *import, const char *format, ...);
/* Takes its own reference. --fps goes before the spec's. */
dirk_status import_set_spec(struct import *import, json_t *spec, dirk_error *error);

/* Checks the parcel's tensors against the spec, and visits it. With a `name`, it gets an id from that and its content,
 * and so does its episode. */
dirk_status import_deliver(struct import *import, const char *name, struct parcel *parcel, dirk_error *error);
void parcel_free(struct parcel *parcel);

/* Replaces a tensor of that name, if there is one. It takes the buffer's bytes, as tensors_adopt does. */
dirk_status parcel_set(struct parcel *parcel, const char *name, enum dtype dtype, size_t columns, struct buffer *data,
                       dirk_error *error);
void parcel_remove(struct parcel *parcel, const char *name);
/* Points the image fields' tensors, which have their sizes, at a file with their frames in the spec's order. */
dirk_status parcel_attach_frames(struct parcel *parcel, const struct spec *spec, FILE *frames, dirk_error *error);
/* Decodes each frame of a parcel that is bound, without keeping them in memory. */
dirk_status parcel_check_frames(const struct parcel *parcel, const struct spec *spec, dirk_error *error);

/* The options that are texts, by their flags' names. */
enum { IMPORT_TEXT_FLAGS = 12 };
struct import_flag {
    const char *name, *value;
};
void import_list_flags(const struct import_options *options, struct import_flag flags[IMPORT_TEXT_FLAGS]);

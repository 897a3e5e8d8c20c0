/* A picture is what a policy takes of a camera's frame: its crop, resized, as rows of 8-bit RGB. Training and acting
 * both make it here. */
#pragma once

#include "schema/spec.h"

enum { PICTURE_ABSENT = 128 }; /* each byte, from a camera that has sent nothing: the network sees zeros */

/* In bytes: of one field's picture, and of those of all the cameras that the policy sees. */
size_t picture_size(const struct spec_field *field);
size_t pictures_size(const struct spec *spec);

/* Each pixel is the rounded mean of the frame's pixels that it touches. */
void picture_shrink(const struct spec_field *field, const uint8_t *rgb, uint8_t *picture);
/* The same from a JPEG or PNG. A failure leaves the picture as it was. */
dirk_status picture_decode(const struct spec_field *field, const void *data, size_t size, uint8_t *picture,
                           dirk_error *error);

struct augmentation {
    int64_t right_px, down_px; /* the edge is repeated where the picture moves away from it */
    float brightening;         /* 0 leaves it as it is */
    bool mirrored;
};

/* Writes what the network sees: byte / 64 - 2. */
void picture_to_pixels(const struct spec_field *field, const uint8_t *picture, struct augmentation augmentation,
                       float *pixels);

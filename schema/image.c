#include "schema/image.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>
#include <png.h>

enum { JPEG_QUALITY = 88, MAX_SCANS = 100, MAX_PROGRESSIVE_BYTES = 24 << 20, DECODER_BYTES = 256 << 10 };

/* libjpeg reports errors by a callback that must not return. */
struct jpeg_escape {
    struct jpeg_error_mgr manager;
    jmp_buf target;
    char message[JMSG_LENGTH_MAX];
};

static void escape_on_error(j_common_ptr jpeg)
{
    struct jpeg_escape *escape = (struct jpeg_escape *)jpeg->err;
    jpeg->err->format_message(jpeg, escape->message);
    longjmp(escape->target, 1);
}

/* Webcams' frames often draw harmless warnings. Only those that mean lost pixels count. */
static void escape_on_lost_pixels(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE))
        escape_on_error(jpeg);
}

static struct jpeg_error_mgr *escape_init(struct jpeg_escape *escape)
{
    jpeg_std_error(&escape->manager);
    escape->manager.error_exit = escape_on_error;
    escape->manager.emit_message = escape_on_lost_pixels;
    return &escape->manager;
}

const char *image_media_type(const void *data, size_t size)
{
    if (size >= 3 && memcmp(data, "\xff\xd8\xff", 3) == 0)
        return "image/jpeg";
    return size >= 8 && png_sig_cmp(data, 0, 8) == 0 ? "image/png" : NULL;
}

static dirk_status check_size(unsigned width, unsigned height, int64_t wanted_width, int64_t wanted_height,
                              dirk_error *error)
{
    if (width == wanted_width && height == wanted_height)
        return DIRK_OK;
    return FAIL(error, DIRK_INVALID, "the image is %ux%u, but the spec says %ldx%ld", width, height, (long)wanted_width,
                (long)wanted_height);
}

/* An encoded frame, the size that it must have, and where its pixels go: NULL to check it only. */
struct decoding {
    const uint8_t *data;
    size_t size;
    int64_t width, height;
    uint8_t *rgb;
    dirk_error *error;
};

static void limit_scans(j_common_ptr jpeg)
{
    if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS)
        ERREXIT1(jpeg, JERR_BAD_SCAN_SCRIPT, MAX_SCANS + 1);
}

static dirk_status scan_jpeg(struct jpeg_decompress_struct *jpeg, const struct decoding *frame)
{
    struct jpeg_escape *escape = (struct jpeg_escape *)jpeg->err;
    if (setjmp(escape->target)) {
        if (escape->manager.msg_code == JERR_NO_BACKING_STORE)
            return FAIL(frame->error, DIRK_TOO_LARGE, "a JPEG this large must be baseline, not progressive");
        return FAIL(frame->error, DIRK_INVALID, "damaged JPEG: %s", escape->message);
    }
    jpeg_create_decompress(jpeg);
    jpeg->progress = &(struct jpeg_progress_mgr){limit_scans};
    jpeg->mem->max_memory_to_use = MAX_PROGRESSIVE_BYTES;
    jpeg_mem_src(jpeg, frame->data, frame->size);
    jpeg_read_header(jpeg, TRUE);
    TRY(check_size(jpeg->image_width, jpeg->image_height, frame->width, frame->height, frame->error));
    jpeg->out_color_space = JCS_RGB;
    jpeg->scale_denom = frame->rgb ? 1 : 8; /* still reads every coefficient, but spares the transforms */
    jpeg_start_decompress(jpeg);
    JSAMPARRAY scratch = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 3 * jpeg->output_width, 1);
    if (!frame->rgb && jpeg->output_height > 1) /* to skip the last row too would skip the reading */
        jpeg_skip_scanlines(jpeg, jpeg->output_height - 1);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(
            jpeg, frame->rgb ? &(JSAMPROW){frame->rgb + 3 * frame->width * jpeg->output_scanline} : scratch, 1);
    return DIRK_OK;
}

static dirk_status decode_jpeg(const struct decoding *frame)
{
    struct jpeg_escape escape;
    struct jpeg_decompress_struct jpeg = {.err = escape_init(&escape)};
    dirk_status status = scan_jpeg(&jpeg, frame);
    jpeg_destroy_decompress(&jpeg);
    return status;
}

static void fail_png(png_structp png, const char *message)
{
    error_set(png_get_error_ptr(png), DIRK_INVALID, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void ignore_png_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void feed_png(png_structp png, uint8_t *out, size_t size)
{
    struct decoding *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "it is cut short");
    memcpy(out, rest->data, size);
    rest->data += size;
    rest->size -= size;
}

/* A row at a time, and past the ancillary chunks, which can unpack to any size. */
static dirk_status scan_png(png_structp png, png_infop info, struct decoding *frame)
{
    if (setjmp(png_jmpbuf(png)))
        return DIRK_INVALID;
    png_set_read_fn(png, frame, feed_png);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    TRY(check_size(png_get_image_width(png, info), png_get_image_height(png, info), frame->width, frame->height,
                   frame->error));
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    for (int passes = png_set_interlace_handling(png); passes > 0; passes--)
        for (int64_t row = 0; row < frame->height; row++)
            png_read_row(png, frame->rgb ? frame->rgb + 3 * frame->width * row : NULL, NULL);
    return DIRK_OK;
}

static dirk_status decode_png(struct decoding *frame)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, frame->error, fail_png, ignore_png_warning);
    png_infop info = png_create_info_struct(png);
    dirk_status status = info ? scan_png(png, info, frame) : FAIL_NO_MEMORY(frame->error);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

// NOLINTNEXTLINE(readability-non-const-parameter): `rgb` is written through the struct
dirk_status image_decode(const void *data, size_t size, int64_t width, int64_t height, uint8_t *rgb, dirk_error *error)
{
    const char *type = image_media_type(data, size);
    if (!type)
        return FAIL(error, DIRK_INVALID, "not a JPEG or PNG image");
    if (size > IMAGE_MAX_BYTES)
        return FAIL(error, DIRK_TOO_LARGE, "the image has %zu bytes, and the limit is %d", size, IMAGE_MAX_BYTES);
    struct decoding frame = {data, size, width, height, rgb, error};
    return strcmp(type, "image/png") == 0 ? decode_png(&frame) : decode_jpeg(&frame);
}

dirk_status image_check(const void *data, size_t size, int64_t width, int64_t height, dirk_error *error)
{
    return image_decode(data, size, width, height, NULL, error);
}

size_t image_check_bytes(int64_t width, int64_t height)
{
    size_t coefficient_bytes = (size_t)(width * height) * 3 * sizeof(JCOEF); /* which a progressive JPEG keeps */
    return DECODER_BYTES + (coefficient_bytes < MAX_PROGRESSIVE_BYTES ? coefficient_bytes : MAX_PROGRESSIVE_BYTES);
}

static dirk_status compress(struct jpeg_compress_struct *jpeg, const uint8_t *rgb, int64_t width, int64_t height,
                            unsigned char **data, unsigned long *size, dirk_error *error)
{
    struct jpeg_escape *escape = (struct jpeg_escape *)jpeg->err;
    if (setjmp(escape->target))
        return FAIL(error, DIRK_INVALID, "cannot encode the image: %s", escape->message);
    jpeg_create_compress(jpeg);
    jpeg_mem_dest(jpeg, data, size);
    jpeg->image_width = (JDIMENSION)width;
    jpeg->image_height = (JDIMENSION)height;
    jpeg->input_components = 3;
    jpeg->in_color_space = JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, JPEG_QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height)
        jpeg_write_scanlines(jpeg, &(JSAMPROW){(JSAMPROW)rgb + 3 * width * jpeg->next_scanline}, 1);
    jpeg_finish_compress(jpeg);
    return DIRK_OK;
}

dirk_status image_encode(const uint8_t *rgb, int64_t width, int64_t height, struct buffer *out, dirk_error *error)
{
    struct jpeg_escape escape;
    struct jpeg_compress_struct jpeg = {.err = escape_init(&escape)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    dirk_status status = compress(&jpeg, rgb, width, height, &data, &size, error);
    jpeg_destroy_compress(&jpeg);
    TRY(status); /* after a failure libjpeg may have freed `data` without saying so */
    buffer_append(out, data, size);
    free(data);
    return buffer_check(out, error);
}

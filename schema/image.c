#include "schema/image.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>
#include <png.h>

enum { JPEG_QUALITY = 88 };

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

static dirk_status scan_jpeg(struct jpeg_decompress_struct *jpeg, const void *data, size_t size, int64_t width,
                             int64_t height, dirk_error *error)
{
    struct jpeg_escape *escape = (struct jpeg_escape *)jpeg->err;
    if (setjmp(escape->target))
        return FAIL(error, DIRK_INVALID, "damaged JPEG: %s", escape->message);
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, data, size);
    jpeg_read_header(jpeg, TRUE);
    TRY(check_size(jpeg->image_width, jpeg->image_height, width, height, error));
    jpeg->scale_denom = 8; /* still reads every coefficient, but spares the transforms */
    jpeg_start_decompress(jpeg);
    JDIMENSION row_size = jpeg->output_width * (JDIMENSION)jpeg->output_components;
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, row_size, 1);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, row, 1);
    return DIRK_OK;
}

static dirk_status check_jpeg(const void *data, size_t size, int64_t width, int64_t height, dirk_error *error)
{
    struct jpeg_escape escape;
    struct jpeg_decompress_struct jpeg = {.err = escape_init(&escape)};
    dirk_status status = scan_jpeg(&jpeg, data, size, width, height, error);
    jpeg_destroy_decompress(&jpeg);
    return status;
}

static dirk_status check_png(const void *data, size_t size, int64_t width, int64_t height, dirk_error *error)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&png, data, size))
        return FAIL(error, DIRK_INVALID, "damaged PNG: %s", png.message);
    png.format = PNG_FORMAT_RGB;
    void *pixels = NULL;
    dirk_status status = check_size(png.width, png.height, width, height, error);
    if (status == DIRK_OK && !(pixels = calloc(png.height, PNG_IMAGE_ROW_STRIDE(png))))
        status = FAIL_NO_MEMORY(error);
    if (status == DIRK_OK && !png_image_finish_read(&png, NULL, pixels, 0, NULL))
        status = FAIL(error, DIRK_INVALID, "damaged PNG: %s", png.message);
    free(pixels);
    png_image_free(&png);
    return status;
}

dirk_status image_check(const void *data, size_t size, int64_t width, int64_t height, dirk_error *error)
{
    const char *type = image_media_type(data, size);
    if (!type)
        return FAIL(error, DIRK_INVALID, "not a JPEG or PNG image");
    if (size > IMAGE_MAX_BYTES)
        return FAIL(error, DIRK_TOO_LARGE, "the image has %zu bytes, and the limit is %d", size, IMAGE_MAX_BYTES);
    return (strcmp(type, "image/png") == 0 ? check_png : check_jpeg)(data, size, width, height, error);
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

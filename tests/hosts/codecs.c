#include "codecs.h"

#include "host.h"

#include <dav1d/dav1d.h>
#include <gmp.h>
#include <jpeglib.h>
#include <sodium.h>
#include <string.h>
#include <x264.h>

enum { SIDE = 64, LARGEST_SIDE = 512 };

typedef struct job {
    int scale;
    const char *input;
    void (*begin)(void);
} job;

static uint8_t pixels[LARGEST_SIDE * LARGEST_SIDE * 3];

static void draw(int side, int frame) {
    for (int i = 0; i < side * side * 3; i++) {
        const int x = i % side + frame * 3;
        const int y = i / side + frame;
        pixels[i] = (uint8_t)(x * y / 16 + (x / 8 + y / 8) % 2 * 60 + (x * 7919 ^ y * 31) % 13);
    }
}

static void use_gmp(job work) {
    mpz_t a;
    mpz_t b;
    mpz_t c;
    mpz_inits(a, b, c, NULL);
    work.begin();
    for (int i = 0; i < work.scale * work.scale; i++) {
        mpz_ui_pow_ui(a, 3, 4000 + (unsigned)i % 64 * 500);
        mpz_ui_pow_ui(b, 7, 900 + (unsigned)i % 16 * 200);
        mpz_mul(c, a, b);
        mpz_add_ui(c, c, 1);
        mpz_tdiv_qr(c, a, c, b);
        mpz_sqrt(c, c);
        mpz_gcd(a, c, b);
        mpz_tdiv_r_2exp(b, b, 256);
        mpz_powm(a, c, b, b);
        free(mpz_get_str(NULL, 10, c));
    }
    mpz_clears(a, b, c, NULL);
}

static void use_sodium(job work) {
    static uint8_t text[2048];
    uint8_t key[32] = {9};
    const uint8_t nonce[24] = {0};
    CHECK(sodium_init() >= 0);
    work.begin();
    for (int i = 0; i < 4 * work.scale * work.scale - 3; i++) {
        CHECK(crypto_scalarmult(text, key, key) == 0);
        crypto_stream_salsa20_xor(text, text, sizeof text, nonce, key);
        crypto_secretbox_easy(text, text + 16, sizeof text - 16, nonce, key);
        crypto_generichash(key, sizeof key, text, sizeof text, NULL, 0);
    }
}

static void decode_jpeg(const uint8_t *bytes, unsigned long size, J_DCT_METHOD method) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct in = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&in);
    jpeg_mem_src(&in, bytes, size);
    jpeg_read_header(&in, TRUE);
    in.dct_method = method;
    jpeg_start_decompress(&in);
    for (JSAMPROW row = pixels; in.output_scanline < in.output_height;
         row += (size_t)in.output_width * 3)
        jpeg_read_scanlines(&in, &row, 1);
    jpeg_destroy_decompress(&in);
}

static void use_jpeg(job work) {
    const int side = work.scale == 1 ? SIDE / 2 : LARGEST_SIDE;
    draw(side, 0);
    work.begin();
    for (int i = 0; i < 3 * work.scale; i++) {
        struct jpeg_error_mgr errors;
        struct jpeg_compress_struct out = {.err = jpeg_std_error(&errors)};
        uint8_t *bytes = NULL;
        unsigned long size = 0;
        jpeg_create_compress(&out);
        jpeg_mem_dest(&out, &bytes, &size);
        out.image_width = out.image_height = (JDIMENSION)side;
        out.input_components = 3;
        out.in_color_space = JCS_RGB;
        jpeg_set_defaults(&out);
        out.dct_method = (J_DCT_METHOD)(i % 3);
        if (i % 3 == 2) jpeg_simple_progression(&out);
        jpeg_start_compress(&out, TRUE);
        for (JSAMPROW row = pixels; out.next_scanline < out.image_height; row += (size_t)side * 3)
            jpeg_write_scanlines(&out, &row, 1);
        jpeg_finish_compress(&out);
        jpeg_destroy_compress(&out);
        decode_jpeg(bytes, size, (J_DCT_METHOD)(i % 3));
        free(bytes);
    }
}

static void use_x264(job work) {
    const int side = work.scale == 1 ? SIDE / 2 : LARGEST_SIDE;
    x264_param_t settings;
    x264_param_default_preset(&settings, "medium", "zerolatency");
    settings.i_width = settings.i_height = side;
    settings.i_threads = 1;
    settings.i_log_level = X264_LOG_NONE;
    x264_t *encoder = x264_encoder_open(&settings);
    x264_picture_t in;
    x264_picture_t out;
    CHECK(encoder && x264_picture_alloc(&in, X264_CSP_I420, side, side) == 0);
    draw(side, 0);
    work.begin();
    for (int i = 0; i < 2 * work.scale; i++) {
        x264_nal_t *units = NULL;
        int count = 0;
        for (int plane = 0; plane < 3; plane++)
            memcpy(in.img.plane[plane], pixels + (size_t)i % 64 * (side + 2),
                   (size_t)(side * side / (plane ? 4 : 1)));
        in.i_pts = i;
        CHECK(x264_encoder_encode(encoder, &units, &count, &in, &out) >= 0);
    }
}

static void use_dav1d(job work) {
    enum { FILE_HEADER = 32, FRAME_HEADER = 12 };
    Dav1dSettings settings;
    Dav1dContext *decoder = NULL;
    dav1d_default_settings(&settings);
    settings.n_threads = 1;
    FILE *file = fopen(work.input, "rb");
    CHECK(file && dav1d_open(&decoder, &settings) == 0);
    const size_t size = fread(pixels, 1, sizeof pixels, file);
    fclose(file);
    work.begin();
    for (int i = 0; i < work.scale * work.scale; i++) {
        uint32_t length = 0;
        for (size_t at = FILE_HEADER; at + FRAME_HEADER < size; at += FRAME_HEADER + length) {
            Dav1dData data = {0};
            Dav1dPicture picture = {0};
            memcpy(&length, pixels + at, sizeof length);
            memcpy(dav1d_data_create(&data, length), pixels + at + FRAME_HEADER, length);
            CHECK(dav1d_send_data(decoder, &data) == 0);
            while (dav1d_get_picture(decoder, &picture) == 0) dav1d_picture_unref(&picture);
        }
    }
}

void run_codec(const char *name, int scale, const char *input, void (*begin)(void)) {
    static const struct {
        const char *name;
        void (*use)(job work);
    } libraries[] = {{"gmp", use_gmp},
                     {"sodium", use_sodium},
                     {"jpeg", use_jpeg},
                     {"x264", use_x264},
                     {"dav1d", use_dav1d}};
    size_t chosen = 0;
    while (strcmp(libraries[chosen].name, name) != 0)
        CHECK(++chosen < sizeof libraries / sizeof *libraries);
    libraries[chosen].use((job){scale, input, begin});
    __asm__ volatile(""); /* no tail call */
}

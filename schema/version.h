#pragma once

#define DIRK_VERSION "0.1.0"

/* The part of GDAL's C interface that vastpix uses. Its handles are all void pointers. */
#ifndef VP_GDAL_LIBRARY_H
#define VP_GDAL_LIBRARY_H

#include "base/error.h"

#define VP_GDAL_FUNCTIONS(F) \
    F(const char *, GDALVersionInfo, (const char *)) \
    F(void *, GDALOpenEx, \
      (const char *, unsigned, const char *const *, const char *const *, const char *const *)) \
    F(void, GDALClose, (void *)) \
    F(void, GDALFlushCache, (void *)) \
    F(void *, GDALGetDatasetDriver, (void *)) \
    F(const char *, GDALGetDescription, (void *)) \
    F(const char *, GDALGetMetadataItem, (void *, const char *, const char *)) \
    F(char **, GDALGetMetadata, (void *, const char *)) \
    F(const char *, CSLFetchNameValue, (char **, const char *)) \
    F(int, GDALGetRasterXSize, (void *)) \
    F(int, GDALGetRasterYSize, (void *)) \
    F(int, GDALGetRasterCount, (void *)) \
    F(int, GDALGetGeoTransform, (void *, double *)) \
    F(const char *, GDALGetProjectionRef, (void *)) \
    F(int, GDALGetGCPCount, (void *)) \
    F(void *, GDALGetRasterBand, (void *, int)) \
    F(int, GDALGetRasterDataType, (void *)) \
    F(void, GDALGetBlockSize, (void *, int *, int *)) \
    F(int, GDALGetOverviewCount, (void *)) \
    F(double, GDALGetRasterNoDataValue, (void *, int *)) \
    F(double, GDALGetRasterScale, (void *, int *)) \
    F(double, GDALGetRasterOffset, (void *, int *)) \
    F(const char *, GDALGetRasterUnitType, (void *)) \
    F(int, GDALGetRasterColorInterpretation, (void *)) \
    F(void *, GDALGetRasterColorTable, (void *)) \
    F(int, GDALGetColorEntryCount, (void *)) \
    F(const short *, GDALGetColorEntry, (void *, int)) \
    F(int, GDALDatasetRasterIO, \
      (void *, int, int, int, int, int, void *, int, int, int, int, const int *, int, int, int)) \
    F(void, CPLQuietErrorHandler, (int, int, const char *)) \
    F(void, CPLPushErrorHandler, (void (*)(int, int, const char *))) \
    F(void, CPLPopErrorHandler, (void)) \
    F(void, CPLErrorReset, (void)) \
    F(int, CPLGetLastErrorType, (void)) \
    F(const char *, CPLGetLastErrorMsg, (void)) \
    F(void, CPLSetThreadLocalConfigOption, (const char *, const char *)) \
    F(void, GDALAllRegister, (void))

#define VP_GDAL_MEMBER(result, name, parameters) \
    result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
    VP_GDAL_FUNCTIONS(VP_GDAL_MEMBER)
} vp_gdal;

vastpix_status vp_load_gdal(const vp_gdal **functions, vastpix_error *error);

/* Between these two, GDAL prints nothing on this thread, starts no others, and leaves .aux.xml files to us.
 */
void vp_enter_gdal(void);
void vp_leave_gdal(void);

#endif

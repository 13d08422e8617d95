"""Signal processing on plain arrays: resampling, filters, spectra, features and peaks."""

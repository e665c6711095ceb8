package org.cippus.app;

import android.content.res.AssetManager;
import android.net.Uri;
import android.webkit.WebResourceRequest;
import android.webkit.WebResourceResponse;
import android.webkit.WebView;
import android.webkit.WebViewClient;
import java.io.IOException;

/** Answers every request from the APK's assets, under an https origin, which the camera needs. */
final class AssetClient extends WebViewClient {
    /** Android reserves this name for an app's own files. */
    static final String ORIGIN = "https://appassets.androidplatform.net/";

    private final AssetManager assets;

    AssetClient(AssetManager assets) {
        this.assets = assets;
    }

    @Override
    public WebResourceResponse shouldInterceptRequest(WebView view, WebResourceRequest request) {
        Uri url = request.getUrl();
        String name = url.getLastPathSegment();
        if (name == null || !url.toString().startsWith(ORIGIN)) return notFound();
        try {
            return new WebResourceResponse(mediaType(name), "utf-8", assets.open(name));
        } catch (IOException missing) {
            return notFound();
        }
    }

    @Override
    public boolean shouldOverrideUrlLoading(WebView view, String url) {
        return !url.startsWith(ORIGIN);
    }

    private static WebResourceResponse notFound() {
        return new WebResourceResponse("text/plain", "utf-8", 404, "Not Found", null, null);
    }

    private static String mediaType(String name) {
        switch (name.substring(name.lastIndexOf('.') + 1)) {
            case "html": return "text/html";
            case "css": return "text/css";
            case "js": return "text/javascript";
            case "txt": return "text/plain";
            case "json": return "application/json";
            case "png": return "image/png";
            case "wasm": return "application/wasm";
            default: return "application/octet-stream";
        }
    }
}

package org.cippus.app;

import android.Manifest;
import android.app.Activity;
import android.content.ClipData;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.graphics.Color;
import android.net.Uri;
import android.os.Bundle;
import android.view.View;
import android.webkit.JavascriptInterface;
import android.webkit.PermissionRequest;
import android.webkit.ValueCallback;
import android.webkit.WebChromeClient;
import android.webkit.WebSettings;
import android.webkit.WebView;
import android.widget.FrameLayout;
import android.widget.Toast;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;

/** Shows the web app, and lends it the camera, the file picker and a way to save a report. */
public final class MainActivity extends Activity {
    private static final int CAMERA = 1, PICK = 2, SAVE = 3;

    private WebView web;
    private PermissionRequest cameraRequest;
    private ValueCallback<Uri[]> picked;
    private volatile String report;

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        web = new WebView(this);
        WebSettings settings = web.getSettings();
        settings.setJavaScriptEnabled(true);
        settings.setDomStorageEnabled(true);
        settings.setAllowFileAccess(false);
        settings.setMediaPlaybackRequiresUserGesture(false);
        web.setWebViewClient(new AssetClient(getAssets()));
        web.setWebChromeClient(new Dialogs());
        web.addJavascriptInterface(new Saver(), "shell");

        // Android 15 draws apps under the system bars.
        FrameLayout frame = new FrameLayout(this);
        frame.setFitsSystemWindows(true);
        frame.addView(web);
        setContentView(frame);
        getWindow().setStatusBarColor(Color.WHITE);
        getWindow().getDecorView().setSystemUiVisibility(View.SYSTEM_UI_FLAG_LIGHT_STATUS_BAR);
        web.loadUrl(AssetClient.ORIGIN + "index.html");
    }

    @Override
    protected void onStart() {
        super.onStart();
        web.onResume();
    }

    /** Not onPause: the permission dialog pauses the activity, and the page must stay visible. */
    @Override
    protected void onStop() {
        web.onPause();
        super.onStop();
    }

    @Override
    protected void onDestroy() {
        web.destroy();
        super.onDestroy();
    }

    @Override
    public void onBackPressed() {
        if (web.canGoBack()) web.goBack();
        else super.onBackPressed();
    }

    @Override
    public void onRequestPermissionsResult(int code, String[] permissions, int[] results) {
        if (cameraRequest == null) return;
        if (hasCamera()) cameraRequest.grant(new String[] {PermissionRequest.RESOURCE_VIDEO_CAPTURE});
        else cameraRequest.deny();
        cameraRequest = null;
    }

    @Override
    protected void onActivityResult(int code, int result, Intent data) {
        if (code == PICK && picked != null) {
            picked.onReceiveValue(chosen(result, data));
            picked = null;
        } else if (code == SAVE && result == RESULT_OK && report != null) {
            try (OutputStream file = getContentResolver().openOutputStream(data.getData())) {
                file.write(report.getBytes(StandardCharsets.UTF_8));
            } catch (IOException error) {
                Toast.makeText(this, "The report was not saved: " + error, Toast.LENGTH_LONG).show();
            }
        }
    }

    /** parseResult alone misses a choice of several files. */
    private static Uri[] chosen(int result, Intent data) {
        ClipData several = result == RESULT_OK && data != null ? data.getClipData() : null;
        if (several == null) return WebChromeClient.FileChooserParams.parseResult(result, data);
        Uri[] files = new Uri[several.getItemCount()];
        for (int i = 0; i < files.length; i++) files[i] = several.getItemAt(i).getUri();
        return files;
    }

    private boolean hasCamera() {
        return checkSelfPermission(Manifest.permission.CAMERA) == PackageManager.PERMISSION_GRANTED;
    }

    private final class Dialogs extends WebChromeClient {
        @Override
        public void onPermissionRequest(PermissionRequest request) {
            cameraRequest = request;
            if (hasCamera()) onRequestPermissionsResult(CAMERA, null, null);
            else requestPermissions(new String[] {Manifest.permission.CAMERA}, CAMERA);
        }

        @Override
        public boolean onShowFileChooser(
                WebView view, ValueCallback<Uri[]> callback, FileChooserParams wanted) {
            picked = callback;
            startActivityForResult(wanted.createIntent(), PICK);
            return true;
        }
    }

    /** A WebView does not download blob: addresses. */
    public final class Saver {
        @JavascriptInterface
        public void save(String name, String json) {
            report = json;
            Intent intent = new Intent(Intent.ACTION_CREATE_DOCUMENT)
                    .addCategory(Intent.CATEGORY_OPENABLE)
                    .setType("application/json")
                    .putExtra(Intent.EXTRA_TITLE, name);
            startActivityForResult(intent, SAVE);
        }
    }
}
